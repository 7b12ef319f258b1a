import gzip
import hashlib
import json
import os
import shutil

import pytest
from msgspec.structs import replace
from store.pages import HTML, MAX_BYTES, capture, day, lines, page, rows

from pastweb.model.document import BYTES_FROM, Neighbours
from pastweb.model.entry import is_entry_id
from pastweb.model.query import Query
from pastweb.model.target import parse_target
from pastweb.model.times import Period
from pastweb.store.drafts import draft_page
from pastweb.store.store import Store

URL = "https://harbour.test/fees"


def warc_bytes(folder):
    return b"".join(gzip.decompress(path.read_bytes()) for path in folder.glob("warc/*"))


def archived(text, **fields):
    return page(URL, text, day(1).replace(microsecond=0), provider="wayback", **fields)


def test_reading_an_absent_archive_creates_nothing(store, folder):
    store.sweep()
    assert store.document("e-0123456789abcdef") is None
    assert store.kept_snapshot("https://wayback.test/x") is None
    assert rows(store, URL) == []
    assert not folder.exists()


def test_a_kept_page_comes_back_as_a_local_capture(store):
    document = page(URL, "Ten pounds", day(1))
    kept = store.keep(document, "fetch")
    back = store.document(kept.id)
    assert is_entry_id(kept.id)
    assert (back.body, back.headers, back.capture.time) == (document.body, HTML, day(1))
    assert (back.capture.provider, back.capture.locator, back.capture.snapshot) == ("local", kept.id, kept.id)
    assert rows(store, URL) == [back.capture]


def test_a_b_a_is_two_entries_and_three_sightings(store, folder):
    kept = [store.keep(page(URL, text, day(n)), "fetch") for n, text in enumerate("ABAAA", 1)]
    assert [one.unchanged_since for one in kept] == [None, None, None, day(3), day(3)]
    assert [one.last_seen for one in kept] == [None, day(1), day(2), day(3), day(4)]
    assert len(lines(folder)) == 2
    assert warc_bytes(folder).count(b"WARC-Type: revisit") == 3
    assert [store.document(row.locator).body[-5:-4] for row in rows(store, URL)] == [
        *map(str.encode, "ABAAA")
    ]


@pytest.mark.parametrize(
    ("first", "second", "is_unchanged"),
    [
        ({"text": "Same<!-- 1 -->"}, {"text": "Same<!-- 2 -->"}, True),
        ({"text": "Same"}, {"text": "Same", "status": 410}, False),
        ({"text": "Same", "partial": "cut"}, {"text": "Same", "partial": "cut"}, False),
        (
            {"text": b"\x89PNG\r\n\x1a\n\0\1", "headers": ()},
            {"text": b"\x89PNG\r\n\x1a\n\0\2", "headers": ()},
            False,
        ),
    ],
)
def test_unchanged_compares_status_and_text_or_else_bytes(store, first, second, is_unchanged):
    store.keep(page(URL, time=day(1), **first), "fetch")
    kept = store.keep(page(URL, time=day(2), **second), "fetch")
    assert kept.unchanged_since == (day(1) if is_unchanged else None)


def test_keeping_a_sighting_twice_adds_nothing(store, folder):
    document = page(URL, "Ten pounds", day(1))
    first, again = store.keep_many([document, document], "fetch")
    before = warc_bytes(folder)
    imported = store.keep(document, "capture")
    assert [(one.id, one.is_duplicate) for one in (again, imported)] == [(first.id, True)] * 2
    assert not first.is_duplicate
    assert warc_bytes(folder) == before


def test_every_line_parses_alone_and_has_the_six_keys(store, folder):
    text = "one\u2028two\u2029three\x85four\x0b\x0c\x1c\r\nfive"
    store.keep_text("odd\u2028query", text, text)
    store.keep(page(URL, text, title=""), "fetch")
    for path in folder.glob("*.jsonl"):
        written = path.read_bytes().decode()
        assert written.splitlines() == written.split("\n")[:-1]
        entry = json.loads(written)
        assert list(entry)[:6] == ["type", "source", "title", "content", "timestamp", "content_hash"]
        assert entry["content_hash"] == hashlib.sha256(entry["content"].encode()).hexdigest()
    assert text in [entry["content"] for entry in lines(folder)]


def test_secrets_are_never_written_and_bodies_never_redacted(store, folder):
    secrets = [(name, "s3cret") for name in ("Set-Cookie", "authorization", "X-Archive-Orig-Set-Cookie")]
    headers = (*HTML, *secrets, ("Location", "https://ann:s3cret@harbour.test/"))
    hop = capture("https://ann:s3cret@old.test/", day(1), status=301)
    document = page(
        "https://ann:s3cret@harbour.test/", "issued bearer shares", headers=headers, redirects=(hop,)
    )
    document = replace(document, capture=replace(document.capture, key="test,harbour)/"))
    kept = store.keep(document, "fetch")
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in data for data in [warc_bytes(folder), *files])
    assert store.document(kept.id).body == document.body


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_files_are_private(store, folder):
    store.keep(page(URL, "Ten pounds"), "fetch")
    assert {path.stat().st_mode & 0o777 for path in [folder, *folder.rglob("*")]} == {0o700, 0o600}


def test_bytes_are_kept_when_conversion_fails(store, monkeypatch):
    monkeypatch.setattr("pastweb.store.drafts.render", lambda *_: 1 / 0)
    kept = store.keep(document := page(URL, "Ten pounds"), "fetch")
    assert not kept.rendering.is_readable
    assert store.document(kept.id).body == document.body


def test_a_redirected_page_is_found_under_both_urls(store, folder):
    hop = capture("http://old.test/", day(1), status=301)
    kept = store.keep(page(URL, "Moved", day(1), redirects=(hop,)), "fetch")
    assert lines(folder)[0]["source"] == hop.url
    assert [row.locator for row in rows(store, "old.test") + rows(store, URL)] == [kept.id] * 2
    assert store.document(kept.id).redirects == (hop,)


def test_a_public_capture_comes_back_as_it_was_kept_even_without_the_index(store, folder):
    plain = archived("Zehn Pfund für 東京\r\n\r\n", partial="cut by the crawler", is_rendering=True)
    origin = replace(plain.capture, collection="12", holder="bl", locator="a:1", key="its,own)/key")
    document = replace(
        plain,
        capture=origin,
        received=gzip.compress(plain.body),
        headers=(*HTML, ("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked"), ("X-Odd", "\udce9")),
        neighbours=Neighbours(previous=capture(URL + "é", day(1), "wayback"), is_first=True),
    )
    kept = store.keep(document, "capture")
    shutil.rmtree(folder / ".index")
    assert store.kept_copy("wayback", "12", URL, origin.stamp) == document
    assert store.kept_at("wayback", "12", origin.key, origin.time) == document
    assert store.kept_snapshot(origin.snapshot) == document
    assert store.kept_copy("wayback", None, URL, origin.stamp) is None
    local = store.document(kept.id).capture
    assert (local.provider, local.holder, local.snapshot) == ("local", "wayback", origin.snapshot)


def test_the_copy_kept_last_is_the_one_served(store, folder):
    for text in "ABA":
        store.keep(document := archived(text), "capture")
        assert store.kept_snapshot(document.capture.snapshot) == document
    shutil.rmtree(folder / ".index")
    assert store.kept_snapshot(document.capture.snapshot) == document
    assert store.document(rows(store, URL, newest_first=True)[0].locator).body == document.body


def test_a_partial_copy_never_takes_the_place_of_a_whole_one(store, call):
    whole = store.keep(document := archived("toll due"), "capture")
    store.keep(archived("toll", partial="cut by the crawler"), "capture")
    store.write([draft_page(archived("toll d", partial="cut by the browser"), "capture", imported="a.har")])
    assert store.kept_snapshot(document.capture.snapshot) == document
    assert [row.locator for row in rows(store, URL)] == [whole.id]
    assert call("search", query="toll").hits[0].id == whole.id
    assert "partial: cut by the browser" in call("list").text()


def test_bytes_that_were_never_requested_say_so_and_give_way_to_the_archives_reply(store, call):
    reply = archived("toll")
    kept = store.keep(replace(reply, headers=(*HTML, (BYTES_FROM, "https://wayback.test/other"))), "capture")
    assert store.kept_snapshot(reply.capture.snapshot) is None
    for result in (call("list"), call("search", query="toll"), call("read", id=kept.id)):
        assert "not requested" in result.text()
    store.keep(reply, "capture")
    assert store.kept_snapshot(reply.capture.snapshot) == reply
    assert "not requested" not in call("list").text()


def test_a_lower_limit_cuts_a_body_and_says_so(store, folder):
    kept = store.keep(page(URL, "x" * 100), "fetch")
    smaller = Store(folder, 50)
    document = smaller.document(kept.id)
    smaller.close()
    assert len(document.body) == 50
    assert "limit of 50 bytes" in document.partial


def test_listings_honour_scope_case_and_window(store):
    paths = ["a.test/A", "a.test/a", "a.test/docs/", "a.test/docs/1", "a.test/docsy", "x.a.test/", "ab.test/"]
    store.keep_many([page(f"http://{path}", path, day(n)) for n, path in enumerate(paths, 1)], "fetch")
    store.keep_text("http://a.test/a", "A search", "is no page")

    def listed(target, **query):
        return [row.url.removeprefix("http://") for row in rows(store, target, **query)]

    assert listed("https://www.a.test/a") == ["a.test/a"]
    assert listed("a.test/docs/*") == paths[2:4]
    assert listed("*.a.test") == paths[:6]
    assert listed("*.a.test", window=Period(day(2), day(3))) == paths[1:3]


@pytest.mark.parametrize(("target", "newest_first"), [(URL, False), (URL, True), ("*.harbour.test", False)])
def test_paging_visits_each_sighting_once(store, target, newest_first):
    addresses = (URL, "https://docks.harbour.test/")
    store.keep_many([page(url, str(n), day(1 + n // 3)) for n in range(7) for url in addresses], "capture")
    query, seen = Query(parse_target(target), newest_first=newest_first), []
    while more := store.captures(query, seen[-1] if seen else None, 2):
        seen += more
    assert seen == store.captures(query, None, 100)
    assert len(seen) == (7 if target == URL else 14)
    order = [(row.key, row.stamp) for row in seen]
    assert order == sorted(order, reverse=newest_first)


def test_ids_are_the_same_in_another_archive(store, tmp_path):
    other = Store(tmp_path / "other", MAX_BYTES)
    kept = store.keep(page(URL, "Ten pounds"), "fetch")
    assert other.keep(store.document(kept.id), "capture").id == kept.id
    other.close()


def test_a_page_whose_title_alone_has_changed_is_not_unchanged(store):
    store.keep(page(URL, "story", day(1), title="Minister resigns"), "fetch")
    second = store.keep(page(URL, "story", day(2), title="Minister sacked"), "fetch")
    assert second.unchanged_since is None
    assert store.stored_capture(second.id).entry.title == "Minister sacked"


def test_tokens_and_keys_in_a_replys_headers_are_not_kept(store):
    headers = (("X-Auth-Token", "secret"), ("X-API-Key", "secret"), ("Server", "harbour"))
    kept = store.keep(page(URL, "toll", headers=headers), "fetch")
    assert store.document(kept.id).headers == (("Server", "harbour"),)
