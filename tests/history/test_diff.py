import hashlib
import threading
from contextlib import closing

import pytest
from msgspec.structs import replace
from support.answers import fenced, pages

from pastweb.errors import InvalidArgument
from pastweb.history.compare import Rules, compare_documents
from pastweb.live.fetch import capture_now
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.store.store import Store
from pastweb.testing import Answer

URL = "https://example.org/fees"


def page(*lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def test_a_diff_names_both_captures_and_needs_no_index(archive, wayback):
    before = wayback.holds(URL, "2018", page("Fees", "Mooring 10", "End"))
    after = wayback.holds(URL, "2020", page("Fees", "Mooring 12", "End", "More"))
    text = archive.diff(URL, before="2018").text()
    patch = "@@ -1,3 +1,4 @@\n Fees\n-Mooring 10\n+Mooring 12\n End\n+More\n"
    assert fenced(text) == patch
    assert text.splitlines()[:5] == [
        f'[provider=wayback] diff of "{URL}"',
        f"before: 2018-01-01T00:00:00Z 200 {before}",
        f"after: 2020-01-01T00:00:00Z 200 {after}",
        "changes: +2 -1",
        f"digest: sha256:{hashlib.sha256(patch.encode()).hexdigest()}",
    ]
    assert not wayback.index_queries


def test_both_sides_are_read_at_once(archive, wayback):
    wayback.holds(URL, "2018", "a")
    wayback.holds(URL, "2020", "b")
    both = threading.Barrier(2, timeout=20)

    @wayback.handle
    def wait_for_the_other(seen):
        both.wait()

    assert archive.diff(URL, before="20180101000000", after="20200101000000").is_different


def test_one_capture_on_both_sides_is_not_called_unchanged(archive, wayback):
    wayback.holds(URL, "2018")
    diff = archive.diff(URL, before="2019", after="2020")
    assert "both times resolve to the same capture" in diff.text()
    assert "no change" not in diff.text()
    assert diff.is_different is None
    assert len(wayback.bodies_served) == 1


def test_snapshot_urls_compare_across_archives(world, wayback):
    before = wayback.holds(URL, "2018", page("Same"))
    after = world.stand_in("city").holds(URL, "2019", "<div>Same</div>")
    text = world.archive().diff(URL, before=before, after=after).text()
    assert text.startswith("[provider=wayback,city]")
    assert "changes: +0 -0; no change in the text" in text


def test_a_continuation_pins_the_patch_and_a_different_one_aborts(archive, wayback):
    wayback.holds(URL, "2018", page(*range(6_000)))
    wayback.holds(URL, "2020", page(*range(6_000, 12_000)))
    parts = pages(archive.diff, URL, before="2018", context=0, max_chars=50)
    patch = "".join(fenced(part.text()) for part in parts)
    assert parts[0].digest == f"sha256:{hashlib.sha256(patch.encode()).hexdigest()}"
    with pytest.raises(InvalidArgument, match="digest: this is not the patch"):
        archive.diff(**parts[0].next | {"format": "raw"})


def test_nothing_is_called_removed_or_unchanged_past_a_cut(world, wayback):
    world.configure(max_bytes=400)
    lines = [f"Line {number}" for number in range(25)]
    wayback.holds(URL, "2018", page(*lines))
    wayback.holds(URL, "2020", page(*lines).replace("<p>", "<p class=padding>"))
    diff = world.archive().diff(URL, before="2018")
    assert (diff.removed, diff.is_different) == (0, None)
    assert "changes: +0 -0; partial" in diff.text()


def test_bodies_without_text_are_compared_as_bytes(archive, wayback):
    for year in (2018, 2020):
        wayback.holds(URL, str(year), b"\x89PNG\r\n\x1a\n\0" + bytes([year % 256]), type="image/png")
    assert "no text to compare; the bytes differ" in archive.diff(URL, before="2018").text()


def test_your_own_copies_diff_offline_and_against_the_live_page(archive, wayback, site):
    url = site.serve("/fees", page("Mooring 10"))
    first = archive.fetch(url).id
    site.serve("/fees", page("Mooring 12"))
    live = archive.diff(url, before=first, after="live", max_chars=20)
    site.stop()
    assert (
        fenced(live.text()) + fenced(archive.diff(**live.next).text())
        == "@@ -1 +1 @@\n-Mooring 10\n+Mooring 12\n"
    )
    assert archive.diff(first, before="2000").added == 1
    assert not wayback.requests


def test_exit_code_is_zero_only_for_a_page_known_to_be_unchanged(world, wayback):
    for year, words in ((2017, "a"), (2018, "a"), (2019, "b")):
        wayback.holds(URL, str(year), page(words))
    wayback.answers(Answer(status=503), under="/cdx/")

    def exit_code(after, *flags):
        return world.run("diff", URL, "--before", "2017", "--after", after, *flags).returncode

    assert [exit_code(after, "--exit-code") for after in ("2017", "2018", "2019")] == [1, 0, 1]
    assert exit_code("2019") == 0


@pytest.mark.parametrize(
    "body", ["<p>Confirm you are a person</p>", "<div id=root></div><script src=app.js></script>"]
)
def test_two_captures_that_do_not_show_the_page_do_not_show_it_unchanged(archive, wayback, body):
    for year in ("2018", "2020"):
        wayback.holds(URL, year, body)
    diff = archive.diff(URL, before="2018")
    assert diff.is_different is None
    assert "no change" not in diff.text()


def test_an_outage_is_not_called_a_loss(archive, wayback):
    wayback.holds(URL, "2018")
    wayback.holds(URL, "2020", "Back soon", status=503)
    assert "finding: the later capture does not show the page" in archive.diff(URL, before="2018").text()


def test_comparing_two_different_pages_is_said(archive, wayback):
    wayback.holds(URL, "2020")
    other = wayback.holds("https://example.org/other", "2018")
    assert "these are two different pages" in archive.diff(URL, before=other).text()


def test_one_call_asks_for_a_capture_once_even_without_the_cache(archive, wayback):
    wayback.holds(URL, "2018")
    archive.diff(URL, before="2019", after="2020", cache=False)
    assert len(wayback.bodies_served) == 1


def test_a_file_that_claims_a_snapshot_url_is_compared_with_the_real_capture():
    real = Document(Capture("wayback", URL, times.now(), "", "", "https://archive.example/1"), (), b"", b"10")
    assert compare_documents(real, replace(real, body=b"12"), Rules("text")).is_different


def test_an_entry_id_keeps_a_diff_local_unless_a_provider_is_named(archive, wayback, world):
    wayback.holds(URL, "2018", page("Old"))
    body = page("New").encode()
    with closing(Store(world.archive_dir, 1_000)) as store:
        own = store.keep(Document(capture_now(URL, 200, "text/html"), (), body, body), "fetch").id
    assert "unless one is named" in archive.diff(URL, before=own).text()
    assert not wayback.requests
    assert archive.diff(URL, before="2018", after=own, provider="wayback").added == 1


def test_a_diff_has_its_lines_as_values_but_not_twice_in_json(archive, wayback):
    for year, fee in (("2018", "@@ -1 +1 @@"), ("2019", "-5")):
        wayback.holds(URL, year, f"Top\nFees\n{fee}\nEnd\n", type="text/plain")
    diff = archive.diff(URL, before="2018", context=1)
    [(span, edits)] = diff.hunks
    assert (span.start, edits) == (1, [(["Fees\n"], ["@@ -1 +1 @@\n"], ["-5\n"]), (["End\n"], [], [])])
    assert "hunks" not in diff.data()
