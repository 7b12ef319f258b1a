import gc
import re
import shutil
import tracemalloc
from collections import Counter
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from support import corpus

from pastweb import InvalidArgument
from pastweb.history.compare import Rules
from pastweb.testing import Answer
from pastweb.text.diff.wording import Block
from pastweb.watch.pages import pages_to_watch

DOWN, MISSING = Answer("<h1>Down</h1>", 503), Answer("<h1>Not Found</h1>", 404)
CHALLENGE = Answer("<title>Just a moment...</title><p>Checking your browser</p>")
QUOTES = ["Fair winds", "Mind the tide", "Red sky at night", "Any port in a storm", "Steady as she goes"]


def test_a_change_is_told_once_with_its_redline(world, terms):
    assert [(ran := world.run("watch", terms.url)).stdout, ran.stderr, ran.returncode] == ["", "", 0]
    terms.says("Mooring is dear.")
    ran = world.run("watch", terms.url)
    assert "Mooring is [-free-]{+dear+}." in ran.stdout
    assert ran.returncode == 0
    assert world.run("watch", terms.url).stdout == ""


def test_the_command_given_for_a_long_change_shows_all_of_it(world, check, inboxes):
    check(notify=True)
    check(
        *(f"Clause {number} binds every master and owner of a vessel." for number in range(60)), notify=True
    )
    words = inboxes[0].messages[0]["message"].partition("all of it: pastweb ")[2].split("\n")[0].split()
    assert "Clause 59 binds" in world.run(*words).stdout


def test_the_surroundings_are_counted_and_not_told(check, terms):
    check()
    terms.says("Mooring is free.", aside="<a href=/sale>Spring sale</a>")
    page = check()
    assert (page.state, page.is_news, page.folded.surroundings) == ("unchanged", False, 1)


def test_folded_differences_cannot_add_up_to_a_change_unseen(check, terms):
    check("Mooring is free.", "Dogs are welcome on the quay.")
    terms.says("Mooring is free.", aside="Dogs are welcome on the quay.")
    assert check().state == "unchanged"
    assert [one.before for one in check("Mooring is free.").changes] == ["Dogs are welcome on the quay."]


def test_the_first_pass_compares_with_the_last_good_copy(archive, check, terms):
    kept = archive.fetch(terms.url).id
    terms.answers(DOWN)
    archive.fetch(terms.url)
    page = check("Mooring is dear.")
    assert (page.state, page.before) == ("changed", kept)


@pytest.mark.parametrize("trouble", [DOWN, CHALLENGE, MISSING, Answer(status=0), Answer("")])
def test_passing_trouble_is_unknown_and_recovery_is_no_change(check, trouble):
    pages = [check(), check(trouble), check("Mooring is free.")]
    assert [page.state for page in pages] == ["first", "unknown", "unchanged"]
    assert not any(page.is_news for page in pages)


def test_a_lasting_loss_is_told_once_and_so_is_the_return(check):
    pages = [
        check(),
        *map(check, [MISSING, MISSING, MISSING, DOWN, MISSING]),
        check("Mooring is dear."),
        check(),
    ]
    assert [page.state for page in pages[1:]] == [
        "unknown",
        "gone",
        "gone",
        "unknown",
        "gone",
        "back",
        "unchanged",
    ]
    assert [page.state for page in pages if page.is_news] == ["gone", "back"]
    assert [one.after for one in pages[-2].changes] == ["Mooring is dear."]


def test_a_lasting_failure_is_told_once_and_never_as_a_loss(archive, check, terms):
    check()
    pages = [check(DOWN) for _ in range(5)]
    assert [page.is_news for page in pages] == [False, False, True, False, False]
    assert {page.state for page in pages} == {"unknown"}
    assert archive.watch(terms.url).exit_code == 1
    page = check("Mooring is free.")
    assert (page.state, page.reason) == ("unchanged", "it can be checked again")


def test_a_page_that_could_never_be_checked_is_told_at_once(check):
    pages = [check(select="#nothing") for _ in range(2)]
    assert [(page.reason, page.is_news) for page in pages] == [
        ("select matches no text", is_news) for is_news in (True, False)
    ]


def test_a_file_without_text_is_compared_by_its_bytes(check):
    images = [
        Answer(b"\x89PNG\r\n\x1a\n\0" + end, headers={"Content-Type": "image/png"})
        for end in (b"a", b"a", b"b")
    ]
    assert [check(image).state for image in images] == ["first", "unchanged", "changed"]


def test_a_return_to_earlier_wording_is_told_and_named(check):
    first = check()
    check("Mooring is dear.")
    page = check("Mooring is free.")
    assert (page.state, page.restores) == ("changed", first.time)


@pytest.fixture
def has_said(archive, terms):
    def keep(passages):
        for passage in passages:
            terms.says("Mooring is free.", passage)
            archive.fetch(terms.url)

    return keep


def test_the_kept_past_teaches_noise_from_the_first_pass(archive, check, terms, has_said):
    has_said(QUOTES[:4])
    page = check("Mooring is free.", QUOTES[4])
    assert (page.state, [one.after for one in page.noise]) == ("unchanged", [QUOTES[4]])
    terms.says("Mooring is dear.", "Land ahoy")
    result = archive.watch(terms.url, verbose=True)
    assert [one.after for one in result.pages[0].changes] == ["Mooring is dear."]
    assert "1 in passages that keep changing" in result.text()
    assert "ahoy" in result.text().partition("begin noise")[2]


def test_a_flip_is_held_back_until_it_stays(check, has_said):
    has_said(["Book a berth.", "Reserve now."] * 2)
    pages = [check("Mooring is free.", "Book a berth.") for _ in range(11)]
    assert [page.state for page in pages] == ["unchanged"] * 9 + ["changed", "unchanged"]


def test_a_held_flip_is_not_lost_in_another_change(check, has_said):
    has_said(["Book a berth.", "Reserve now."] * 2)
    told = [one.after for _ in range(11) for one in check("Mooring is dear.", "Book a berth.").changes]
    assert told == ["Mooring is dear.", "Book a berth."]


def test_an_edit_within_a_noisy_passage_is_told(check, has_said):
    has_said(f"Boats may stay for 30 days. Printed {day} May, 9:1{day}." for day in range(1, 6))
    assert check("Mooring is free.", "Boats may stay for 30 days. Printed 6 May, 9:16.").state == "unchanged"
    assert (
        check("Mooring is free.", "Boats may not stay for 30 days. Printed 7 May, 9:17.").state == "changed"
    )


@pytest.mark.parametrize(
    "line", ["Printed 2026-03-0{}", "As of March {}, 2026", "Stand: 0{}.03.2026", "Session 9f86d081884c7d6{}"]
)
def test_a_date_or_an_id_that_differs_on_every_visit_is_noise(check, has_said, line):
    has_said(line.format(number) for number in range(1, 6))
    assert check("Mooring is free.", line.format(6)).state == "unchanged"


def test_a_short_link_stands_for_the_page_that_it_leads_to(world, terms):
    short = world.site()
    world.configure(
        fetch={"allow": [*world.settings["fetch"]["allow"], f"localhost:{urlsplit(short.url).port}"]}
    )
    link = short.serve("/x7", Answer(status=301, headers={"Location": terms.url})).replace(
        "127.0.0.1", "localhost"
    )
    archive = world.archive()

    def states(passes):
        return [archive.watch(link).pages[0].state for _ in range(passes)]

    assert states(3) == ["first", "unchanged", "unchanged"]
    terms.says("Mooring is dear.")
    assert states(2) == ["changed", "unchanged"]
    assert archive.watch(link, ignore="a new job").pages[0].state == "unchanged"
    terms.answers(MISSING)
    assert states(2) == ["unknown", "gone"]

    link = short.serve("/own", f"<h1>Ferries</h1><p>{' '.join(QUOTES * 20)}</p>").replace(
        "127.0.0.1", "localhost"
    )
    assert states(1) == ["first"]
    terms.says("Mooring is free.")
    short.serve("/own", Answer(status=301, headers={"Location": terms.url}))
    assert states(2) == ["unknown", "gone"]
    assert archive.watch(link, ignore="a new job").pages[0].state == "unknown"


@pytest.mark.parametrize(
    "values",
    [
        ["30 days", "14 days", "7 days", "30 days"],
        ["$10", "$12"] * 4,
        ["9.99", "12.99"] * 4,
        [f"{n},50 €" for n in range(8)],
        [f"{1_200 + n:,} boats waiting on {n} May" for n in range(1, 9)],
        [f"候补{n}人" for n in range(8)],
    ],
)
def test_a_figure_that_changes_again_and_a_price_at_any_time_are_changes(check, values):
    assert {check(f"A berth: {value}.").state for value in values} == {"first", "changed"}
    assert check("A berth: ask.").state == "changed"
    assert not check().noise


def test_a_passage_that_is_often_edited_and_then_stays_is_no_noise(check):
    check()
    assert [(check(quote).state, check().state) for quote in QUOTES] == [("changed", "unchanged")] * 5


def test_a_date_that_changes_along_with_the_wording_is_no_noise(check):
    for day in range(1, 7):
        check(f"Updated on {day} May.", "Mooring is free.", *QUOTES[:day], *["Dogs are welcome."] * (day > 5))
    assert check("Updated on 9 May.", "Mooring is free.", *QUOTES, "Dogs are welcome.").state == "changed"


def test_an_unchanged_page_is_kept_monthly_and_only_with_bytes_that_were_seen(
    archive, check, terms, next_day
):
    kept = {}
    for day in range(65):
        next_day()
        terms.says(f"Mooring is free.<!-- nonce {day} -->")
        if id := check().after:
            kept[day] = id
    assert list(kept) == [0, 30, 60]
    assert len(archive.snapshots(terms.url).captures) == 3
    assert all(b"nonce %d " % day in archive.get(id).content for day, id in kept.items())


def test_a_line_of_the_list_that_was_left_out_is_told_at_the_start(world, archive, terms):
    (file := world.folder / "pages.txt").write_text(f"{terms.url}\nthe fees page\n")
    assert "the first is line 2" in archive.watch(file=file).text()
    assert archive.watch(file=file).text() == ""


def test_a_row_of_the_list_has_its_own_rules(world, archive, terms):
    url, file = terms.url, world.folder / "pages.csv"
    file.write_text(f"Name;URL;Select;Ignore\nall;{url};;\ntitle;{url};h1;\nfee;{url};;free|dear\n")
    archive.watch(file=file)
    terms.says("Mooring is dear.")
    assert [page.state for page in archive.watch(file=file).pages] == ["changed", "unchanged", "unchanged"]
    file.write_text(f"url,select\n{url},\n{url},p[\n")
    with pytest.raises(InvalidArgument, match="line 3: select"):
        archive.watch(file=file)


@pytest.mark.parametrize(
    "words", [[], ["127.0.0.1:9/*"], ["127.0.0.1:9", "--every", "6"], ["127.0.0.1:9", "--notify"]]
)
def test_a_wrong_call_checks_nothing(world, words, monkeypatch):
    monkeypatch.delenv("PASTWEB_NOTIFY", raising=False)
    assert world.run("watch", *words).returncode == 2
    assert not world.archive_dir.exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_a_browser_sees_what_scripts_write(check, site):
    shell = Answer("<div id=app></div><script src=/app.js></script>")
    for fee, state in (("free", "first"), ("dear", "changed")):
        script = f"app.innerHTML = '<h1>Terms</h1><p>Mooring is {fee}.</p>'"
        site.serve("/app.js", Answer(script, headers={"Content-Type": "text/javascript"}))
        assert check(shell, browser=True).state == state


@pytest.mark.parametrize(
    "name", ["github-terms-of-service", "bardeen-privacy-policy", "doubao-privacy-policy"]
)
def test_a_real_history_is_told_with_no_miss_and_few_false_alarms(shared, check, name):
    captures = corpus.changes(shared, name)
    words = [Counter(re.findall(r"\w+", text.lower())) for _, _, text in captures]
    true = {step for step, (before, after) in enumerate(pairwise(words), 1) if before != after}
    told = {step for step, (_, page, _) in enumerate(captures) if check(Answer(page)).is_news}
    assert true
    assert true <= told
    assert len(told - true) <= 1


def held_after(comparisons):
    """The bytes that stay in memory once each pair of texts has been compared by its rules."""
    tracemalloc.start()
    for rules, old, new in comparisons:
        rules.compare([Block(line) for line in old.split("\n")], [Block(line) for line in new.split("\n")])
    gc.collect()
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held_bytes


def test_the_pages_of_a_long_list_do_not_each_keep_their_text(world):
    (file := world.folder / "pages.txt").write_text("".join(f"http://a.example/{n}\n" for n in range(100)))
    text = "\n".join(f"Rule {number}: " + "keep to the channel " * 20 for number in range(100))
    pages, _ = pages_to_watch([], str(file), "", "", 10**6)
    assert held_after((page.rules, text, text) for page in pages) < 20 * len(text)


def test_very_long_lines_are_not_kept():
    rules, line = Rules("raw", "", ""), "x" * 100_000
    assert held_after((rules, f"{line}{n}", line) for n in range(100)) < 10 * len(line)
