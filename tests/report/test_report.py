import csv
import hashlib
import json
import shlex
from itertools import count

import pytest
import turbohtml
from support import corpus
from support.authority import Authority, strangers_check

from pastweb import InvalidArgument
from pastweb.operations.history import history
from pastweb.testing import Answer

URL = "https://example.org/terms"
FEES = "<h2>Fees</h2><p>Mooring costs 40 euros a night, and is due before the boat leaves its berth.</p>"
PROMISE = "We never sell the names of our guests, and we delete the register at the end of each season."
BROKEN = PROMISE.replace("never sell", "may share")


def terms(privacy=PROMISE, around=""):
    body = f"<h1>Terms</h1>{FEES}<h2>Privacy</h2><p>{privacy}</p>"
    return f"<title>Harbour terms</title><nav><a href=/>Home</a> {around}</nav><main>{body}</main>"


def holds(wayback, *bodies):
    for year, body in enumerate(bodies, 2015):
        status, body = (body, "<h1>Not Found</h1>") if isinstance(body, int) else (200, body)
        wayback.holds(URL, f"{year}0301120000", body, status=status)


@pytest.fixture
def harbour(wayback):
    holds(wayback, *(terms(PROMISE if n < 3 else BROKEN, around=f"Offer {n}") for n in range(6)))
    return wayback


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"


def page_of(folder):
    return turbohtml.parse((folder / "report.html").read_text("utf-8"))


def texts(folder, selector):
    return [" ".join(element.text.split()) for element in page_of(folder).select(selector)]


def finding(folder):
    return texts(folder, "h1")[0]


def test_a_changelog_has_its_finding_its_redline_and_only_the_cited_captures(harbour, archive, out):
    result = archive.history(URL, report=out)
    assert finding(out) == "The wording of this page changed between 1 March 2017[2] and 1 March 2018[3]."
    assert (texts(out, "blockquote del"), texts(out, "blockquote ins")) == (["never sell"], ["may share"])
    files = sorted((out / "files").iterdir())
    assert [file.name[:4] for file in files] == ["2015", "2017", "2018", "2020"]
    assert files[1].read_text() == terms(around="Offer 2")
    card = texts(out, "#capture-2")[0]
    facts = [
        "Harbour terms",
        "Wayback Machine",
        f"/web/20170301120000/{URL}",
        "2017-03-01T12:00:00Z; retrieved",
    ]
    assert all(fact in card for fact in [*facts, hashlib.sha256(files[1].read_bytes()).hexdigest()])
    assert f"report: {out / 'report.html'}, with 4 capture(s)" in result.text()
    page = page_of(out)
    for target in (link.attrs["href"] for link in page.select("a")):
        assert page.select(target) if target[0] == "#" else "://" in target or (out / target).is_file()


@pytest.mark.parametrize(
    ("bodies", "arguments", "sentence"),
    [
        (
            [terms(), terms(BROKEN)],
            {"find": "never sell"},
            "vanished from this page between 1 March 2015[1] and",
        ),
        (
            [terms(), terms(BROKEN)],
            {"find": "may share"},
            "appeared on this page between 1 March 2015[1] and",
        ),
        ([terms(), terms(BROKEN), terms()], {"find": "may share"}, "2016[2], and vanished between"),
        ([terms(), terms(BROKEN)] * 2, {"find": "may share"}, "at least 3 times; it last appeared between"),
        ([terms(), terms(BROKEN)], {"find": "Mooring"}, "is in the 2 captures checked, from 1 March 2015[1]"),
        ([terms(), terms(BROKEN)], {"find": "diesel"}, "was not found in the 2 captures checked, from"),
        ([terms(), 404], {"find": "never sell"}, "of 1 March 2015[1]; later captures do not show the page."),
        ([terms(), terms(BROKEN)], {"find": r"We \w+", "regex": True}, "has 3 different matches in the 2"),
        ([terms(), terms(BROKEN), terms()], {}, "changed at least twice between 1 March 2015[1] and"),
        ([terms(), terms(around="Sale")], {}, "No change of wording shows in the 2 captures checked"),
        ([terms()], {}, "Change cannot be told from the one capture checked"),
        ([404], {}, "nothing can be said"),
        ([], {"find": "diesel"}, "nothing can be said"),
    ],
)
def test_a_history_claims_no_more_than_it_found(wayback, archive, out, bodies, arguments, sentence):
    holds(wayback, *bodies)
    assert archive.history(URL, report=out, **arguments).exit_code == 0
    assert sentence in finding(out)
    assert archive.verify(out).exit_code == 0


def test_a_passage_marks_the_phrase_after_characters_of_two_units(wayback, archive, out):
    holds(wayback, terms(f"😀😀 {PROMISE}"), terms(BROKEN))
    archive.history(URL, find="never sell", report=out)
    assert texts(out, "blockquote mark") == ["never sell"]


def test_what_was_not_read_stands_beside_the_finding(world, harbour, out):
    world.service("arquivo").answers(Answer(status=500))
    world.archive().history(URL, find="diesel", reads=2, report=out)
    (caution,) = texts(out, ".caution")
    assert "Not checked: " in caution
    assert "No full answer came from Arquivo.pt" in caution


@pytest.mark.parametrize(
    ("bodies", "arguments", "sentence"),
    [
        ([terms(), terms(BROKEN, "Sale")], {}, "The text of this page changed in 2 places between"),
        ([terms(), terms(BROKEN, "Sale")], {"format": "article"}, "wording of this page changed in 1 place"),
        ([terms(), terms(BROKEN)], {"format": "raw"}, "changed in 1 place"),
        ([terms(), terms(BROKEN)], {"section": "Fees"}, "section “Fees” of this page is the same"),
        ([terms(), 404], {}, "2015[1] shows this page, and that of 1 March 2016[2] does not."),
        ([terms()], {}, "nothing can be said about change"),
        (["<div id=root></div><script src=a.js></script>"] * 2, {}, "do not show whether this page changed"),
    ],
)
def test_a_diff_claims_no_more_than_it_found(wayback, archive, out, bodies, arguments, sentence):
    holds(wayback, *bodies)
    archive.diff(URL, before="2015", after="2016", report=out, **arguments)
    assert sentence in finding(out)


def test_a_diff_with_the_live_page_says_whose_word_that_is(world, site, archive, out):
    kept = archive.fetch(url := site.serve("/terms", terms()))
    site.serve("/terms", terms(BROKEN))
    archive.diff(url, before=kept.id, after="live", report=out)
    assert texts(out, "blockquote ins") == ["may share"]
    assert "fetched from the site" in texts(out, "#capture-2")[0]


def test_a_site_shows_some_pages_and_lists_them_all(wayback, archive, out):
    for number in range(23):
        wayback.holds(f"{URL}/{number}", "20150301", terms(f"Berth {number}. {PROMISE}"))
        wayback.holds(f"{URL}/{number}", "20160301", "<h1>Not Found</h1>", status=404)
    holds(wayback, terms(), terms(BROKEN))
    archive.diff("example.org/*", before="2015-03-01", after="2016-03", report=out)
    assert finding(out) == (
        "Of 24 pages compared between 1 March 2015 and March 2016: 23 gone and 1 changed."
    )
    assert "These are 20 of 23." in page_of(out).to_text()
    assert texts(out, "blockquote ins") == ["may share"]
    assert "Judged from the index alone" in texts(out, ".caution")[0]
    assert len(list(csv.DictReader((out / "all-pages.csv").read_text("utf-8-sig").splitlines()))) == 24
    assert archive.verify(out).exit_code == 0


def test_a_page_that_is_unknown_is_never_said_to_have_been_compared(wayback, archive, out):
    for number in range(3):
        wayback.holds(f"{URL}/{number}", "2015-06", terms())
    archive.diff("example.org/*", before="2015", after="2019", report=out)
    assert finding(out) == "No page could be compared between 2015 and 2019."
    wayback.holds(f"{URL}/0", "2019-06", "<h1>Not Found</h1>", status=404)
    archive.diff("example.org/*", before="2015", after="2019", cache=False, report=out.with_name("again"))
    assert finding(out.with_name("again")) == "Of 1 page compared between 2015 and 2019: 1 gone."


def test_a_page_cannot_fake_a_mark_or_run_in_the_report(wayback, archive, out):
    fake = "[-no-]{+yes+} &lt;ins&gt;x&lt;/ins&gt; &lt;script&gt;alert(1)&lt;/script&gt;"
    script = "<script>alert(2)</script>"
    holds(wayback, *(terms(f"{fake} {text}").replace("Harbour", fake) + script for text in (PROMISE, BROKEN)))
    archive.history(URL, report=out)
    assert texts(out, "blockquote ins") == ["may share"]
    assert "[-no-]{+yes+} <ins>x</ins>" in texts(out, "blockquote")[0]
    assert not any("<script" in path.read_text("utf-8") for path in out.rglob("*.html"))


def test_a_page_to_view_has_its_pictures_from_the_archive_and_counts_those_it_lacks(wayback, archive, out):
    holds(wayback, terms(around="<img src=/logo.gif><img src=/lost.gif>"))
    wayback.holds("https://example.org/logo.gif", "2015", b"GIF89a\x01\0\x01\0\0\0\0;", type="image/gif")
    archive.history(URL, report=out)
    assert "data:image/gif;base64," in (out / "pages/01-20150301120000.html").read_text("utf-8")
    assert "without 1 of 2 pictures" in texts(out, "#capture-1")[0]


def test_a_picture_that_the_archive_lacks_is_asked_for_once(wayback, archive, out):
    holds(wayback, *(terms(text, "<img src=/lost.gif>") for text in (PROMISE, BROKEN, PROMISE)))
    archive.history(URL, report=out)
    assert sum(seen.path.endswith("/lost.gif") for seen in wayback.requests) == 1


def test_a_picture_that_never_comes_does_not_cost_the_report(wayback, archive, out):
    holds(wayback, terms(around="<img src=/slow.gif>"))
    wayback.handle(lambda seen: Answer(status=0, delay_s=3_600) if "slow.gif" in seen.target else None)
    assert archive.history(URL, report=out, timeout=3).exit_code == 0
    assert "without 1 of 1 pictures" in texts(out, "#capture-1")[0]


def test_a_stranger_checks_it_by_its_own_instructions_and_one_altered_byte_fails(world, harbour, out):
    authority = Authority(world)
    ran = world.run("history", URL, "--find", "never sell", "--report", out, "--stamp")
    assert (ran.returncode, ran.stderr) == (0, "")
    checked = strangers_check(out, authority.root)
    assert checked.returncode == 0
    assert all(words in checked.stdout for words in ("Verification: OK", "Time stamp:", "Harbour Root"))
    assert strangers_check(out, Authority(world, "Other", is_trusted=False).root).returncode
    archive = world.archive()
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        sound = path.read_bytes()
        path.write_bytes(sound[:-2] + bytes([sound[-2] ^ 1]) + sound[-1:])
        assert strangers_check(out, authority.root).returncode, path
        assert archive.verify(out).exit_code, path
        path.write_bytes(sound)
    assert "admissible" not in page_of(out).to_text()


def test_a_report_edited_and_hashed_again_fails_only_its_stamp(world, harbour, out):
    authority = Authority(world)
    world.archive().history(URL, report=out, stamp=True)
    true = (out / "report.html").read_bytes()
    (out / "report.html").write_bytes(forged := true.replace(b"2018", b"2019"))
    old, new = (hashlib.sha256(data).hexdigest().encode() for data in (true, forged))
    (out / "SHA256SUMS").write_bytes((out / "SHA256SUMS").read_bytes().replace(old, new))
    checked = strangers_check(out, authority.root)
    assert "report.html: OK" in checked.stdout
    assert "Verification: FAILED" in checked.stdout


@pytest.mark.parametrize("words", [("history", URL), ("diff", URL, "--before", "2015")])
def test_with_no_authority_answering_it_is_written_and_the_command_exits_1(world, harbour, out, words):
    ran = world.run(*words, "--report", out, "--stamp")
    assert ran.returncode == 1
    assert "NOT STAMPED" in ran.stdout
    assert texts(out, "blockquote ins")
    assert world.run("verify", out).returncode == 0


def test_its_command_gives_the_same_finding_and_names_no_path(world, harbour, out, tmp_path):
    world.archive().history(URL, find="-? never sell", regex=True, from_="2016", report=out)
    _, *words, folder = shlex.split(texts(out, ".declaration pre")[0])
    assert folder == "DIR"
    ran = world.run(*words, tmp_path / "again", "--json")
    assert json.loads(ran.stdout)["report"]["captures"] == 3
    assert finding(tmp_path / "again") == finding(out)
    assert str(tmp_path) not in (out / "report.html").read_text("utf-8")


def test_with_nothing_kept_it_is_whole_and_imports(world, harbour, out):
    world.configure(keep=False)
    archive = world.archive()
    assert archive.history(URL, report=out).report.captures == 4
    assert archive.diff(URL, before="2015", report=out.with_name("diff")).report.captures == 2
    assert not world.archive_dir.exists()
    assert archive.import_(out).exit_code == 0
    assert len(archive.snapshots(URL, provider="local").captures) == 4
    archive.history(URL, provider="local", report=(again := out.with_name("again")))
    assert finding(again) == finding(out)
    assert "on whose word" in texts(again, "#capture-1")[0]
    assert "only an imported file's word" in texts(again, ".caution")[0]


def test_a_cited_capture_that_cannot_be_had_is_named_and_the_command_fails(world, wayback, out):
    world.configure(keep=False)
    holds(wayback, terms(), terms(BROKEN))
    asked = count()
    wayback.handle(
        lambda seen: Answer(status=500) if "/20160301120000id_" in seen.path and next(asked) else None
    )
    result = world.archive().history(URL, report=out)
    assert result.exit_code == 1
    assert "cited but not included" in result.text()
    assert "lacks the bytes of 1 cited capture" in texts(out, ".caution")[0]


def test_what_cannot_be_written_is_refused_before_any_request(world, harbour, archive, out):
    out.mkdir()
    for arguments in ({"report": out}, {"report": world.archive_dir / "in"}, {"stamp": True}):
        with pytest.raises(InvalidArgument):
            archive.history(URL, **arguments)
    assert not harbour.requests


def test_agents_are_not_offered_it():
    assert not {"report", "stamp"} & set(history.schema()["properties"])


def test_a_real_changelog_has_each_change_and_the_published_bytes(shared, wayback, archive, out):
    corpus.load_into(wayback, npm := corpus.series(shared, "npm-privacy"))
    result = archive.history(npm["url"], report=out, timeout=600)
    changed = [version for version in result.versions if version.changes]
    assert len(texts(out, ".entry")) == len(changed) > 1
    assert "and Twitter" in texts(out, "blockquote del")
    published = {version["sha256"] for version in npm["versions"]}
    assert {hashlib.sha256(file.read_bytes()).hexdigest() for file in (out / "files").iterdir()} < published


@pytest.mark.parametrize(("command", "times"), [("history", {}), ("diff", {"before": "oldest"})])
def test_a_finding_about_part_of_a_page_is_not_said_of_the_whole(harbour, archive, out, command, times):
    getattr(archive, command)(URL, select="h1", ignore="Moor.*", report=out, **times)
    assert "selected" in finding(out)
    assert "“h1” matches was looked at. Whatever the pattern “Moor.*”" in texts(out, ".caution")[0]
