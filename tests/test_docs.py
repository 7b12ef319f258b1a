"""The manual is current, and its examples work."""

import json
import re
import runpy
import shlex
import shutil
import socket
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
from rich.text import Text
from support.authority import Authority
from support.pywb import write_warc

from pastweb import Archive, Config
from pastweb.cli import main
from pastweb.cli.demo.site import NOTICE, REWORDED_NOTICE, scene
from pastweb.cli.parser import parse
from pastweb.config import FetchSettings
from pastweb.testing import Answer

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RUN_ELSEWHERE = ("custom-providers",)
NEED_A_SERVICE = {"serve", "mcp", "demo", "save", "web-search", "--index", "commoncrawl"}
"""An example with one of these words has only its arguments checked."""
PIPE = re.compile(r" [|>] ")
VARYING = re.compile(
    r"\b[0-9a-f]{12,}\b"  # ids, hashes and fences
    r"|(\d+ \w+ )?20(2[6-9]|[3-9]\d)\b[-\d]*([T, ]+[\d:]+(Z| UTC)?)?"  # the time of the run
    r"|Read \d+ of \d+ captures;.*|not counted: \d+"  # which captures are sampled depends on timing
    r"|\d+ HTTP repl"  # a browser may ask for an icon
)
APP = (
    """<title>Fleet</title><button onclick="this.outerHTML = '<p>The Tern is laid up.'">Show more</button>"""
)
NOTES = """# Sources
[Inspections](http://ferries.example/safety/inspections), accessed 2 May 2021.
[Crew](http://ferries.example/crew)
[Home](http://ferries.example/)
"""


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def examples(page):
    """Each command, with the output that stands under it."""
    for block in blocks(page, "(?:sh|console)"):
        block = block.replace("\\\n", "")
        yield from ((line, "") for line in re.findall(r"(?m)^pastweb .*", block))
        yield from re.findall(r"(?ms)^\$ (pastweb [^\n]*)\n(.*?)(?=^\$ |\Z)", block)


def words_of(line):
    return shlex.split(PIPE.split(line)[0], comments=True)[1:]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "run docs/reference.py"
    assert script["STUB"].read_text(encoding="utf-8") == script["stub"](), "run docs/reference.py"


def test_every_setting_is_documented():
    text = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    names = (*Config.__struct_fields__, *FetchSettings.__struct_fields__)
    assert [name for name in names if not re.search(rf"\| `[^`]*\b{name}\b", text)] == []


def test_the_architecture_gives_the_layers_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("\n## ")[1]
    layers = [layer for cell in re.findall(r"(?m)^\| (`.*?) \|", table) for layer in cell.split(", ")]
    shown = [" | ".join(re.findall(r"`(\w+)", layer)) for layer in layers]
    assert shown == settings["tool"]["importlinter"]["contracts"][0]["layers"]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@each_page(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@each_page([page for page in PAGES if list(examples(page))])
def test_commands_have_right_arguments(page):
    for line, _ in examples(page):
        options = parse(words_of(line))
        assert callable(options.run)
        if operation := getattr(options, "operation", None):
            given = {argument.name: getattr(options, argument.name) for argument in operation.arguments}
            operation.check(given | ({"limit": None} if given.get("limit") == "0" else {}))


@each_page([page for page in PAGES if blocks(page, "toml") and page.stem not in ("local-archive", "agents")])
def test_config_examples_load(world, page):
    for block in blocks(page, "toml"):
        if "[project" not in block and "entry-points" not in block and page.stem not in RUN_ELSEWHERE:
            (world.folder / "config.toml").write_text(block, encoding="utf-8")
            with Archive() as archive:
                assert archive.providers().providers


@pytest.fixture
def ferries(world, site, monkeypatch):
    """The demo's archives. Its live site is a loopback server, reached as a proxy."""
    site.serve("http://ferries.example/", "<h1>Harbour Ferries</h1><p>We sail every half hour.</p>")
    site.serve("http://ferries.example/terms", "<h1>Terms of carriage</h1><p>Tickets are not refunded.</p>")
    site.serve("http://ferries.example/crew", Answer("<h1>Forbidden</h1>", 403))
    site.serve("http://ferries.example/fleet", APP)
    site.serve("http://ferries.example/notice", REWORDED_NOTICE)
    site.answers(Answer(NOTICE), under="http://ferries.example/notice", times=1)
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "not known")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(world.folder)
    with scene() as demo:
        for name, row in demo.config.providers.items():
            world.provider(name, **row)
        yield


@pytest.fixture
def examples_files(ferries):
    """The files that the examples name."""
    Path("notes.md").write_text(NOTES)
    for name in ("sources.csv", "sources.bib"):
        Path(name).write_text("http://ferries.example/terms\n")
    write_warc(Path("crawl.warc.gz"), [("https://ferries.example/crew", "20240301120000", b"<p>Pilots</p>")])
    reply = {"status": 200, "headers": [], "content": {"mimeType": "text/html", "text": "<p>Tides</p>"}}
    request = {"method": "GET", "url": "https://ferries.example/tides"}
    exchange = {"startedDateTime": "2024-03-01T12:00:00Z", "request": request, "response": reply}
    Path("session.har").write_text(json.dumps({"log": {"entries": [exchange]}}))


def run(line, world, capsys):
    """An example's exit code and what it prints, at a terminal unless it is piped."""
    words = words_of(line.replace(" --cluster local", "").replace("example.com", "ferries.example"))
    if words[0] == "read":
        words[1] = world.archive().list().entries[0].id
    if words[0] == "browse" and not (shutil.which("chromium") and find_spec("playwright")):
        pytest.skip("Chromium or Playwright is not installed")
    if "--stamp" in words:
        Authority(world)
    with patch.object(sys.stdout, "isatty", return_value=not PIPE.search(line)):
        code = main(words)
    printed = capsys.readouterr()
    return code, Text.from_ansi(printed.out).plain + printed.err


def is_shown_by(shown, printed):
    """`…` stands for anything, and what differs with each run is not compared."""
    shown, printed = (" ".join(VARYING.sub("", text).split()) for text in (shown, printed))
    return re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("…")), printed)


def runnable(page):
    return [(line, shown) for line, shown in examples(page) if NEED_A_SERVICE.isdisjoint(words_of(line))]


@each_page([page for page in PAGES if runnable(page)])
@pytest.mark.usefixtures("examples_files")
def test_commands_print_what_is_shown(world, page, capsys):
    for line, shown in runnable(page):
        code, printed = run(line, world, capsys)
        assert code == (line.startswith("pastweb links") and "--fix" not in line), (line, printed)
        assert not shown or is_shown_by(shown, printed), f"$ {line}\n{printed}"


@each_page([page for page in PAGES if blocks(page, "python") and page.stem not in RUN_ELSEWHERE])
@pytest.mark.usefixtures("ferries")
def test_programs_print_what_is_shown(page, capsys):
    pattern = r"(?ms)^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    for program, shown in re.findall(pattern, page.read_text(encoding="utf-8")):
        exec(program, {})
        printed = capsys.readouterr().out
        assert printed == shown if shown else printed
