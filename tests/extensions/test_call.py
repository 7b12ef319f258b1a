"""What the extension stands on: its tool list, and `pastweb call`."""

import json
import runpy
from pathlib import Path

import pytest

from pastweb.version import VERSION

ROOT = Path(__file__).resolve().parents[2]


def test_the_tool_list_is_current():
    script = runpy.run_path(str(ROOT / "extensions/generate.py"))
    is_current = script["TOOL_LIST"].read_text(encoding="utf-8") == script["tool_list"]()
    assert is_current, "run `python extensions/generate.py`"


def test_the_package_has_our_version_and_no_dependencies():
    package = json.loads((ROOT / "package.json").read_bytes())
    assert package["version"] == VERSION
    assert not [key for key in package if "dependencies" in key.lower()]


def test_a_call_gives_the_text_and_the_fields(world):
    result = world.archive().providers()
    reply = json.loads(world.run("call", "archives_providers", input="").stdout)
    assert reply == {"text": result.text(), "data": result.data(), "isError": False}


@pytest.mark.parametrize(
    ("tool", "given", "message"),
    [
        ("links", "{}", "tool: expected one of archives_history"),
        ("archives_content", "[1]", "arguments: expected a JSON object"),
        ("archives_content", '{"target": "\\ud800"}', "arguments: expected a JSON object"),
        ("archives_providers", '{"check": true}', "unknown argument 'check'"),
    ],
)
def test_a_wrong_call_is_an_error_reply(world, tool, given, message):
    done = world.run("call", tool, input=given)
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["isError"], reply["data"], done.stderr) == (2, True, None, "")
    assert reply["text"].startswith(message)
