"""Type checkers tell a user's right program from a wrong one."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from interfaces import typed_program

PROGRAM = Path(typed_program.__file__)
PYRIGHT = PROGRAM.parents[2] / ".ci/node/node_modules/.bin/pyright"
CHECKERS = {
    "mypy": [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"],
    "pyright": [PYRIGHT, "--pythonpath", sys.executable],
}


@pytest.mark.parametrize("checker", CHECKERS)
def test_a_strict_checker_refuses_the_mistakes_and_nothing_else(tmp_path, checker):
    if checker == "pyright" and not PYRIGHT.exists():
        pytest.skip("run `npm ci` in .ci/node")
    shutil.copy(PROGRAM, tmp_path)
    (tmp_path / "pyrightconfig.json").write_text('{"typeCheckingMode": "strict"}')
    ran = subprocess.run([*CHECKERS[checker], PROGRAM.name], cwd=tmp_path, capture_output=True, text=True)
    refused = {int(number) for number in re.findall(r"program\.py:(\d+):.* error:", ran.stdout)}
    lines = enumerate(PROGRAM.read_text(encoding="utf-8").splitlines(), 1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}, ran.stdout + ran.stderr


def test_what_the_checkers_accept_runs(archive, wayback, tmp_path):
    for year in ("2018", "2019"):
        wayback.holds(typed_program.URL, year, f"<p>The fee is {year} euros.</p>")
    typed_program.blocking(archive, tmp_path)
    asyncio.run(typed_program.awaiting())
