"""What a person sees at a terminal, and `--out` and `--body`."""

import gzip
import io
import json
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from rich.cells import cell_len
from support.world import COMMAND

from pastweb.cli import main, people
from pastweb.operations import table
from pastweb.operations.history_result import History
from pastweb.operations.result import Result
from pastweb.testing import Answer

URL = "https://example.org/terms"
CONTROLS = re.compile(r"\x1b\[[\d;]*m|\x1b\]8;[^\x1b\x07]*\x1b\\")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX terminal")
UNSHOWN = {
    "History": "provider",
    "IdHistory": " ".join(History.__struct_fields__),
    "Diff": "digest",
    "SiteDiff": "provider window format shown next presumed",
    "Watched": "undelivered",
    "Content": "target",
    "Browsed": "screenshot requests",
    "Viewed": "target",
    "Restored": "provider",
    "Listing": "as_of awaited other_spellings",
    "SearchResults": "has_more",
    "LinkReport": "patch",
}
"""Fields that repeat the call, or that notes, failures and next commands tell."""


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Shown(str):
    """The words on the screen, in one line."""

    def __new__(cls, raw):
        shown = super().__new__(cls, " ".join(CONTROLS.sub("", raw).split()))
        shown.raw, shown.lines = raw, CONTROLS.sub("", raw).splitlines()
        shown.commands = [shlex.split(line)[1:] for line in shown.lines if line.startswith("  pastweb ")]
        return shown


@pytest.fixture
def see(world, monkeypatch):
    def run(*words, columns=80, **environment):
        with monkeypatch.context() as patch:
            for name, value in {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": columns, **environment}.items():
                patch.setenv(name, str(value))
            patch.setattr(sys, "stdout", screen := Terminal())
            main(list(map(str, words)))
        return Shown(screen.getvalue())

    return run


def terms(fee, extra=""):
    rules = "<p>Boats must be insured, and moored at both ends, whenever they lie in the harbour.</p>"
    return f"<title>Terms</title><h1>Terms</h1>{rules}<h2>Fees</h2><p>Mooring costs {fee} a day.</p>{extra}"


@pytest.fixture
def harbour(wayback):
    wayback.holds(URL, "2018-03-01", terms("10 euros"))
    wayback.holds(URL, "2019-03-01", terms("10 euros"))
    wayback.holds(URL, "2020-03-01", terms("12 euros", "<p>Disputes go to arbitration.</p>"))
    return wayback


def test_a_real_terminal_gets_the_form_for_people_and_a_pipe_the_text(world, harbour):
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, "content", URL], stdout=terminal, check=True)
    shown = Shown(os.read(screen, 65_536).decode())
    for descriptor in (screen, terminal):
        os.close(descriptor)
    assert shown.startswith("This is example.org/terms as captured on 1 Mar 2020")
    assert world.run("content", URL).stdout == world.archive().content(URL).text() + "\n"


def test_a_changelog_opens_with_the_answer_and_reads_without_colour(see, harbour):
    shown = see("history", URL, NO_COLOR=1)
    assert shown.startswith("The wording of example.org/terms changed at least once between 1 Mar 2018 and")
    assert "Between 1 Mar 2019 and 1 Mar 2020" in shown
    assert "~ Mooring costs [-10-]{+12+} euros a day. + Disputes go to arbitration." in shown
    assert re.search(r"━+·+●", shown)
    assert not re.search(r"\x1b\[(\d+;)*3[1-7]m", shown.raw)
    assert f";{harbour.url}/web/20200301000000/{URL}\x1b\\" in shown.raw


def test_that_a_page_is_lost_is_said_first(see, harbour):
    harbour.holds(URL, "2022", "<h1>Not Found</h1>", status=404)
    assert see("history", URL, "--from", "2020").startswith(
        "The newest capture, of 1 Jan 2022, is not the page"
    )


def test_a_phrase_is_dated_in_one_sentence_with_both_snapshots_in_full(see, harbour):
    shown = see("history", URL, "--find", "arbitration")
    assert "“arbitration” appeared between 1 Mar 2019 and 1 Mar 2020, and was still there" in shown
    assert [line.split("/web/")[1][:4] for line in shown.lines if "/web/" in line] == ["2019", "2020"]


@pytest.mark.parametrize(
    ("words", "opening"),
    [
        (["history", URL, "--to", "2018"], "Whether example.org/terms changed in ..2018 is unknown"),
        (["diff", URL, "--before", "2020-06"], "Whether example.org/terms changed is unknown"),
        (["diff", URL, "--before", "2018", "--after", "2019"], "The text of example.org/terms is the same"),
        (["diff", URL, "--before", "2018", "--after", "2019", "--format", "raw"], "The source of example"),
        (["content", URL, "--find", "quay"], "“quay” is not in example.org/terms as captured on 1 Mar 2020"),
        (["content", URL, "--find", "insured", "--section", "Fees"], "“insured” is not in this section"),
        (["content", f"{URL}.png", "--find", "quay"], "Whether “quay” is in example.org/terms.png"),
        (["content", f"{URL}/old", "--find", "quay"], "Whether “quay” was in example.org/terms/old"),
    ],
)
def test_the_answer_claims_no_more_than_is_known(see, harbour, words, opening):
    harbour.holds(f"{URL}.png", "2020", b"\x89PNG\r\n\x1a\n\0\0", type="image/png")
    harbour.holds(f"{URL}/old", "2020", "<h1>Not Found</h1>", status=404)
    assert see(*words).startswith(opening)


@pytest.mark.parametrize(
    "words",
    [
        ["history", URL],
        ["history", URL, "--find", "quay"],
        ["history", "example.org/none"],
        ["snapshots", URL],
        ["snapshots", "example.org/*", "--per", "url"],
        ["content", URL, "--find", "quay"],
        ["diff", "example.org/*", "--before", "2019-06", "--after", "2020-06"],
    ],
)
def test_an_archive_that_failed_is_named_with_its_reason(world, see, harbour, words):
    world.stand_in("city").answers(Answer(status=503))
    assert "! city: unavailable" in see(*words)


@pytest.mark.parametrize("columns", [60, 140])
def test_every_answer_fits_and_others_text_is_neither_control_nor_markup(
    see, wayback, site, tmp_path, columns
):
    odd = "[red]x[/] [link=a]:smile: \x1b]0;title\x07 \x9b2J \u202e " + "東京の港" * 30 + " مرحبا بكم" * 20
    for year in (2018, 2020):
        wayback.holds(URL, str(year), f"Fees {year} {odd}\n  pastweb forged\n", type="text/plain")
    live = site.serve("/", f"<title>{odd}</title><p>Fees {odd}</p>")
    (tmp_path / "notes.md").write_text(f"{live} {site.url}/none")
    quoting = [
        ["content", URL],
        ["content", URL, "--find", "Fees"],
        ["history", URL, "--find", "Fees 2020"],
        ["diff", URL, "--before", "2018"],
        ["diff", URL, "--before", "2018", "--words"],
        ["diff", URL, "--before", "2018", "--format", "raw"],
        ["history", URL],
        ["fetch", live, "--format", "text"],
        ["list"],
        ["search", "Fees"],
    ]
    others = [
        ["snapshots", URL, "--per", "change"],
        ["history", URL, "example.org/none", "--find", r"\d+", "--regex"],
        ["snapshots", "example.org/*", "--limit", "0"],
        ["providers"],
        ["links", tmp_path / "notes.md"],
        ["watch", live],
        ["pull", URL],
        ["export", tmp_path / "out"],
        ["verify", tmp_path / "out"],
        ["import", tmp_path / "out"],
        ["view", URL, "--out", tmp_path / "page.html"],
        ["restore", "example.org", tmp_path / "site"],
        ["history", URL, "--report", tmp_path / "report"],
        ["rebuild"],
        ["forget", URL, "--yes"],
    ]
    for words in quoting + others:
        shown = see(*words, columns=columns)
        assert words in others or "[red]x[/] [link=a]:smile:" in shown, words
        assert not re.search("[\x1b\x07\x9b\u202e]", shown), words
        assert ["forged"] not in shown.commands
        assert "untrusted" not in shown
        copied = re.compile(r"http://127|^  pastweb |^  /")
        assert max(cell_len(line) for line in shown.lines if not copied.search(line)) <= columns, words


def test_what_is_cut_is_said_and_the_last_line_is_a_command_that_reads_on(world, see, wayback, site):
    url = f"{URL}?a=$(b)&c"
    wayback.holds(url, "2019", "one two three", type="text/plain")
    for words in (["content", url], ["fetch", site.serve("/", "<p>one two three</p>")]):
        shown = see(*words, "--max-chars", 4)
        assert "Only characters 0 to 4 of 13" in shown
        assert "│ two three" in see(*shlex.split(shown.lines[-1])[1:])


def test_a_change_too_long_for_the_changelog_is_opened_by_its_command(see, harbour):
    clauses = "".join(f"<h2>Rule {n}</h2><p>{f'Rule {n} binds every master. ' * 9}</p>" for n in range(30))
    harbour.holds(URL, "2021", terms("12 euros", clauses))
    shown = see("history", URL, "--max-chars", 1_000)
    assert "Rule 29 binds" not in shown
    assert "more changes than fit" in shown
    assert "Rule 29 binds" in see(*shown.commands[-1])


def test_a_site_gets_its_totals_first_and_every_page_is_within_reach(see, wayback):
    for number in range(12):
        wayback.holds(f"{URL}/{number}", "2019", terms(number))
        wayback.holds(
            f"{URL}/{number}",
            "2021",
            *(["<h1>Not Found</h1>"] if number else [terms(0)]),
            status=404 if number else 200,
        )
    assert see("snapshots", "example.org/*", "--per", "url").startswith("11 of the 12 archived pages")
    shown = see("diff", "example.org/*", "--before", "2019-02", "--after", "2021-02")
    assert "11 gone, 1 unchanged." in shown
    assert "from the index alone" in see(*shown.commands[-1])
    assert len(re.findall(r"/terms/\d", see(*shown.commands[-1]))) == 11


def test_shared_tracking_ids_are_one_table_and_a_site_with_no_captures_is_unknown(see, wayback):
    for host in ("a.example", "b.example"):
        wayback.holds(f"https://{host}/", "2019", terms(1, "<script>ga('create', 'UA-1234567-1')</script>"))
    shown = see("history", "a.example", "b.example", "c.example", "--ids")
    assert shown.startswith("2 of 3 sites could be checked. Their captures show 1 tracking id; 1 on more")
    assert "UA-1234567-1 2 b.example 1 Jan 2019" in shown
    assert "! unknown (no captures were found): c.example" in shown
    assert "UA-1234567-1 1 a.example" in see("history", "a.example", "--ids")


@pytest.mark.parametrize(
    "words",
    [
        ["history", URL, "--find", "Mooring"],
        ["diff", URL, "--before", "2018"],
        ["diff", "example.org/*", "--before", "2019", "--after", "2020"],
    ],
)
def test_an_answer_about_part_of_a_page_says_so(see, harbour, words):
    assert "! Only what the CSS selector “h1” matches" in see(*words, "--select", "h1")
    assert "! Whatever the pattern “Moor.*” matches" in see(*words, "--ignore", "Moor.*")


def test_a_phrase_that_looks_like_a_flag_survives_the_command_that_reads_on(see, wayback):
    wayback.holds(
        URL, "2019", "".join(f"<p>Use --json here.</p><p>{n * 'word '}</p>" for n in range(200, 230))
    )
    shown = see("content", URL, "--find=--json", "--max-chars", 500)
    assert see(*shown.commands[-1]).startswith("“--json” has 30 matches")


def test_a_damaged_export_is_never_called_sound(world, see, harbour, tmp_path):
    world.archive().content(URL)
    world.archive().export(str(tmp_path / "out"))
    assert see("verify", tmp_path / "out").startswith("The hashes of")
    next((tmp_path / "out").rglob("*.html")).write_text("altered")
    assert "is damaged in 1 place" in see("verify", tmp_path / "out")


def test_no_field_of_a_result_is_left_off_the_screen_unawares():
    """A field that is added to a result is shown by its form, or named in UNSHOWN."""
    for command in table.COMMANDS:
        table.load(command)
    import_module("pastweb.operations.history_ids")
    folder = Path(people.__file__).parent
    kinds = {
        kind.__name__: kind for base in (Result, *Result.__subclasses__()) for kind in base.__subclasses__()
    }
    for name, form in people.FORMS.items():
        source = (folder / f"{form.partition(':')[0]}.py").read_text(encoding="utf-8")
        fields = set(kinds[name].__struct_fields__) - {"report", *UNSHOWN.get(name, "").split()}
        assert {field for field in fields if f"result.{field}" not in source} == set(), name


def test_a_real_history_fits_a_narrow_terminal(see, wayback, shared):
    folder = shared / "corpus/versions"
    (series,) = (
        one
        for one in json.loads((folder / "index.json").read_text())["series"]
        if one["name"] == "npm-privacy"
    )
    for version in series["versions"][-4:]:
        wayback.holds(URL, version["timestamp"], gzip.decompress((folder / version["file"]).read_bytes()))
    shown = see("history", URL, "--from", "2020", columns=60)
    assert "Differences not counted" in shown
    assert max(map(cell_len, shown.lines)) <= 60


LONG = ("<p>Caf\xe9 " + "long words " * 4_000 + "end</p>").encode("latin-1")
LATIN = "text/html; charset=latin-1"


def test_out_saves_the_very_bytes_and_body_prints_the_whole_text_alone(
    world, wayback, site, tmp_path, capsys
):
    wayback.holds(URL, "2019", LONG, type=LATIN)
    live = site.serve("/", Answer(LONG, headers={"Content-Type": LATIN}))
    for words in (["content", URL], ["fetch", live], ["read", world.archive().fetch(live).id]):
        assert main([*words, "--out", str(tmp_path / words[0])]) == 0
        assert (tmp_path / words[0]).read_bytes() == LONG
        assert main([*words, "--body"]) == 0
        assert capsys.readouterr().out == "Café " + "long words " * 4_000 + "end\n"


@pytest.mark.parametrize("more", [[], ["--find", "a"], ["--json"], ["--body"], ["example.org/other"]])
def test_out_never_overwrites_and_is_for_one_whole_page(harbour, tmp_path, more):
    (tmp_path / "mine").write_text("mine")
    assert main(["content", URL, *more, "--out", str(tmp_path / ("new" if more else "mine"))]) == 2
    assert ((tmp_path / "mine").read_text(), (tmp_path / "new").exists()) == ("mine", False)
    assert not harbour.requests


def test_a_cut_body_or_an_error_page_does_not_pass_for_the_page(world, wayback, tmp_path, capsys):
    wayback.holds(URL, "2019", LONG, type=LATIN)
    wayback.holds(f"{URL}/old", "2019", "<h1>Not Found</h1>", status=404)
    world.configure(max_bytes=10_000)
    assert main(["content", URL, "--out", str(tmp_path / "page")]) == 1
    assert [path.name for path in tmp_path.glob("page*")] == ["page.partial"]
    assert [main(["content", url, "--body"]) for url in (URL, f"{URL}/old")] == [1, 1]
    warnings = capsys.readouterr().err
    assert "warning: cut at the limit" in warnings
    assert "404" in warnings


def test_body_prints_one_whole_section(harbour, capsys):
    harbour.holds(
        URL, "2021", terms("9 euros", f"<p>{'Long words. ' * 4_000}</p><h2>Dogs</h2><p>Welcome.</p>")
    )
    assert main(["content", URL, "--body", "--section", "fees", "--format", "text"]) == 0
    assert (
        capsys.readouterr().out.split()
        == f"Fees Mooring costs 9 euros a day. {'Long words. ' * 4_000}".split()
    )
    assert (main(["content", URL, "--body", "--section", "cats"]), capsys.readouterr().out) == (1, "")


def test_a_kept_notice_does_not_pass_for_the_page(archive, site, see, capsys):
    id = archive.fetch(site.serve("/terms", "<title>Oops</title><h1>Page not found</h1>")).id
    assert main(["read", id, "--body"]) == 1
    assert "warning: this is not the page itself: soft 404" in capsys.readouterr().err
    assert "for the page it is unknown" in archive.read(id, find="fees").text()
    assert see("read", id, "--find", "fees").startswith("Whether “fees” was in")


def test_an_error_offers_people_a_command_and_programs_a_call(world, site, see, monkeypatch):
    url = site.serve("/terms", Answer(status=0))
    assert f'continue with archives_content: {{"target": "{url}"}}' in world.run("fetch", url).stderr
    shown = see("fetch", url, site.serve("/fees", "<p>Free"))
    assert (shown.commands, "continue with" in shown) == ([["content", url]], False)
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    assert main(["fetch", url]) == 1
    assert Shown(screen.getvalue()).lines[-2:] == ["Try:", f"  pastweb content {url}"]


def test_archives_that_all_failed_are_listed_as_in_an_answer(wayback, see, monkeypatch):
    wayback.answers(Answer(status=503))
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    several = see("snapshots", URL, f"{URL}/old")
    see("snapshots", URL)
    for shown in (several, Shown(screen.getvalue())):
        assert "This does not mean that nothing is archived. ! wayback: unavailable" in shown


def test_a_missing_section_shows_people_the_headings_and_programs_a_fence(world, wayback, see, monkeypatch):
    for url in (URL, f"{URL}/old"):
        wayback.holds(url, "2019", terms("four euros"))
    assert "--- begin outline" in world.run("content", URL, "--section", "Refunds").stderr
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    several = see("content", URL, f"{URL}/old", "--section", "Refunds")
    see("content", URL, "--section", "Refunds")
    one = Shown(screen.getvalue())
    assert one.endswith("--find looks for words § Terms § Fees")
    for shown in (one, several):
        assert ('no section "Refunds"' in shown, "--- begin" in shown) == (True, False)


def test_a_sites_totals_beside_its_csv_are_for_people(harbour, see, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    assert see("diff", "example.org/*", "--before", "2019", "--after", "2020", "--csv").startswith("url,")
    assert "Of 1 page of example.org/* between 2019 and 2020: 1 changed." in Shown(screen.getvalue())
