"""The text of kept bytes changes when the converter improves, or finishes what it had to break off."""

import json
from contextlib import contextmanager

import pytest
from msgspec.structs import replace
from store.pages import MAX_BYTES, day, foreign_line, page
from transfer.files import traces

from pastweb.store import drafts
from pastweb.store.store import Store
from pastweb.text.render import render

URL = "https://harbour.test/fees"


@pytest.fixture
def store(world):
    opened = Store(world.archive_dir, MAX_BYTES)
    yield opened
    opened.close()


@contextmanager
def converting(version=drafts.VERSION, **fields):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafts, "VERSION", version)
        patch.setattr(drafts, "render", lambda *arguments: replace(render(*arguments), **fields))
        yield


@pytest.mark.parametrize("later", ["toll due", "toll d&shy;ue<!-- another nonce -->"])
def test_a_better_converter_makes_no_change_and_no_second_version(store, archive, world, later):
    with converting("", text="toll *due*"):
        first = store.keep_many(
            [page(URL, "toll due", day(1)), page(URL, "toll due<!---->", day(2))], "fetch"
        )
    kept = [store.keep(page(URL, later, day(number)), "fetch") for number in (3, 4)]
    assert [one.unchanged_since for one in kept] == [day(1), day(1)]
    for _ in range(2):
        listed, (hit,) = archive.list(), archive.search("toll").hits
        assert [(entry.id, entry.sightings) for entry in listed.entries] == [(first[0].id, 4)]
        assert (listed.total, hit.versions) == (1, 1)
        archive.rebuild()
    assert archive.verify().exit_code == 0
    archive.forget(kept[0].id, yes=True)
    assert not traces(world.archive_dir, "toll")


def test_a_change_that_the_older_converter_was_blind_to_is_a_change(store):
    with converting("", text="toll 106"):
        store.keep(page(URL, "toll 10<sup>6</sup>", day(1)), "fetch")
    assert store.keep(page(URL, "toll 106", day(2)), "fetch").unchanged_since is None


def test_a_page_that_web_archive_mcp_kept_is_not_new(store, archive, world):
    world.archive_dir.mkdir()
    source = "<title>A page</title><p>toll</p><script>ga('UA-5550001-1')</script>"
    line = json.loads(foreign_line(URL, "A page\n\ntoll", "2024-03-01T00:00:00Z")) | {"raw_html": source}
    (world.archive_dir / "a.jsonl").write_text(json.dumps(line) + "\n")
    assert archive.search("UA-5550001").hits
    assert store.keep(page(URL, "toll", day(2)), "fetch").unchanged_since.day == 1
    assert archive.list().total == len(archive.list().entries) == 1


def test_an_interrupted_text_is_marked_and_completed_by_a_later_search(store, archive):
    with converting(text="toll", is_interrupted=True):
        cut = store.keep(page(URL, "toll at the end", day(1)), "fetch")
        assert "partial: the extraction" in archive.list().text()
        assert "1 kept page(s) could not be searched whole" in archive.search("end").text()
    result = archive.search("end")
    assert (len(result.hits), result.notes) == (1, ())
    assert [(entry.partial, entry.sightings) for entry in archive.list().entries] == [(None, 1)]
    assert archive.read(cut.id, find="end").excerpt.matches == 1
    assert store.keep(page(URL, "toll at the end", day(2)), "fetch").unchanged_since == day(1)
    assert archive.verify().exit_code == 0


def test_a_text_that_is_always_interrupted_does_not_hold_up_every_search(store, archive, monkeypatch):
    tries, draft_again = [], drafts.draft_again
    monkeypatch.setattr(drafts, "draft_again", lambda *arguments: tries.append(1) or draft_again(*arguments))
    with converting(text="toll", is_interrupted=True):
        store.keep(page(URL, "toll at the end"), "fetch")
        assert all(archive.search("toll").notes for _ in range(5))
    assert len(tries) == 2
    archive.rebuild()
    assert archive.search("end").hits


@pytest.mark.parametrize("is_forgotten", [True, False])
def test_an_older_releases_index_is_removed(store, archive, world, is_forgotten):
    store.keep(page(URL, "toll"), "fetch")
    store.close()
    index = world.archive_dir / ".index"
    if not is_forgotten:
        next(index.glob("*.sqlite")).unlink()
    (index / "text-0123").mkdir()
    for name in ("catalogue-1.sqlite", "catalogue-1.sqlite-wal", "text-0123/a.idx"):
        (index / name).write_text("older words")
    assert archive.forget(URL, yes=True).captures if is_forgotten else archive.list().entries
    assert not traces(index, "older words")


@pytest.mark.parametrize("older_text", ["", "toll"])
def test_words_that_an_older_release_missed_are_found(store, archive, older_text):
    with converting("", text=older_text):
        kept = store.keep(page(URL, "toll <input value=waived>"), "fetch")
    (hit,) = archive.search("waived").hits
    assert (hit.id, "waived" in hit.passage) == (kept.id, True)
    assert archive.verify().exit_code == 0
