"""The manual is current, and its examples work."""

import re
import runpy
import shlex
import socket
from pathlib import Path

import pytest

from pastweb import Archive, Config
from pastweb.config import FetchSettings
from pastweb.surfaces.cli import main
from pastweb.surfaces.cli.parser import parse

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RUN_IN_FULL = ("README", "getting-started", "listing", "reading", "comparing", "configuration")
"""The examples of the other pages need files, keys or servers of their own; their arguments are checked."""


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
        if "[project" not in block and "entry-points" not in block and page.stem != "custom-providers":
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
    site.serve("http://example.com/terms", "<h1>Terms</h1><p>Disputes go to arbitration.</p>")
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "not known")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(world.folder)
    Path("notes.md").write_text("See [the terms](http://example.com/terms).\n")


@each_page([page for page in PAGES if page.stem in RUN_IN_FULL])
@pytest.mark.usefixtures("example_com")
def test_examples_run(page, capsys):
    for words in commands(page):
        if words[0] not in ("serve", "mcp", "demo"):
            # The stand-in for the live site speaks no TLS.
            assert main([word.replace("https://", "http://") for word in words]) == 0, capsys.readouterr().err
    for program in blocks(page, "python"):
        exec(program, {})
    assert capsys.readouterr().out
