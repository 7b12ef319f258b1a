"""The manual is current, and its examples work."""

import glob
import json
import re
import runpy
import shlex
import socket
from pathlib import Path

import pytest
from support.authority import Authority
from support.pywb import write_warc

from pastweb import Archive, Config
from pastweb.cli import main
from pastweb.cli.parser import parse
from pastweb.config import FetchSettings

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RUN_ELSEWHERE = ("custom-providers",)
NEED_A_SERVICE = {"serve", "mcp", "demo", "browse", "save", "web-search", "--index", "commoncrawl"}
"""An example with one of these words has only its arguments checked."""


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page):
    lines = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", "").splitlines()
    for line in (line.removeprefix("$ ") for line in lines):
        if line.startswith("pastweb "):
            yield shlex.split(re.split(r" (?:\||>|&&|;) ", line)[0], comments=True)[1:]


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


@each_page([page for page in PAGES if list(commands(page))])
def test_commands_have_right_arguments(page):
    for words in commands(page):
        options = parse(words)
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
def example_com(world, wayback, site, monkeypatch):
    """example.com in a stand-in archive. The live site is a loopback server, reached as a proxy."""
    for year in range(2018, 2024):
        clause = "Disputes go to binding arbitration." if year > 2019 else ""
        wayback.holds("https://example.com/terms", f"{year}-03", f"<h1>Terms</h1><p>UA-1-{year} {clause}</p>")
    wayback.holds("https://example.com/fees.pdf", "2020", "%PDF-", type="application/pdf")
    for path in ("terms", "fees", "report.pdf"):
        site.serve(f"http://example.com/{path}", "<h1>Terms</h1><p>Disputes go to arbitration.</p>")
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "not known")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(world.folder)


@pytest.fixture
def examples_files(example_com):
    """The files that the examples name."""
    for folder in ("docs", "crawls", "old-archive"):
        Path(folder).mkdir()
    for name in ("notes.md", "README.md", "docs/guide.md", "guide.rst", "sources.csv", "sources.bib"):
        Path(name).write_text("http://example.com/terms\n")
    for name in ("crawl.warc.gz", "crawls/one.warc.gz", "old-archive/one.warc.gz"):
        write_warc(Path(name), [("https://example.com/staff/", "20240301120000", b"<p>Our pilots</p>")])
    reply = {"status": 200, "headers": [], "content": {"mimeType": "text/html", "text": "<p>Tides</p>"}}
    request = {"method": "GET", "url": "https://example.com/tides"}
    exchange = {"startedDateTime": "2024-03-01T12:00:00Z", "request": request, "response": reply}
    Path("session.har").write_text(json.dumps({"log": {"entries": [exchange]}}))


def as_run_here(words, world):
    """An example as a shell would pass it on, with what it makes up replaced by what is here."""
    line = shlex.join(words).replace(" --cluster local", "").replace("~/", "")
    line = line.replace("https://", "http://")  # the stand-in for the live site speaks no TLS
    line = re.sub(r"^fetch (?=example)", "fetch http://", line)
    if words[0] == "read":
        id = world.archive().fetch("http://example.com/terms").id
        file = next(world.archive_dir.glob("*-fetch-*.jsonl")).name
        line = re.sub(r"\S+\.jsonl", file, re.sub(r"e-[0-9a-f]{16}", id, line))
    if "--stamp" in words:
        Authority(world)
    if words[0] == "forget":
        line += " --yes"
    return [name for word in shlex.split(line) for name in glob.glob(word) or [word]]  # noqa: PTH207


def has_examples(page):
    return blocks(page, "python") or any(map(NEED_A_SERVICE.isdisjoint, commands(page)))


@each_page([page for page in PAGES if has_examples(page) and page.stem not in RUN_ELSEWHERE])
@pytest.mark.usefixtures("examples_files")
def test_examples_run(world, page, capsys):
    for words in filter(NEED_A_SERVICE.isdisjoint, commands(page)):
        assert main(as_run_here(words, world)) == 0, (words, capsys.readouterr())
    for program in blocks(page, "python"):
        exec(program, {})
    assert capsys.readouterr().out


@pytest.mark.usefixtures("example_com")
def test_the_python_examples_print_what_is_shown(capsys):
    page = ROOT / "docs/python.md"
    for program, shown in zip(blocks(page, "python"), blocks(page, "text"), strict=True):
        exec(program, {})
        assert capsys.readouterr().out == shown
