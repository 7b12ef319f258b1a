import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
from store.pages import MAX_BYTES, day, foreign_line, lines, page, rows
from support.answers import pages

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.model import times
from pastweb.model.target import parse_site
from pastweb.progress import no_progress
from pastweb.store.lookups import Selection
from pastweb.store.store import Store
from pastweb.text.render import render

URL = "https://harbour.test/fees"


def following(result):
    calls = [line for line in result.text().split("\n\n")[0].splitlines() if line.startswith("continue: ")]
    return json.loads(calls[0].removeprefix("continue: ")) if calls else None


def all_pages(call, command, **arguments):
    while arguments:
        yield (result := call(command, **arguments))
        arguments = following(result)


def test_an_absent_archive_is_empty_and_stays_absent(call, folder):
    assert call("list").text() == "[local] 0 entries, newest first"
    assert call("search", query="toll").searched == call("rebuild").entries == 0
    with pytest.raises(NothingToRead):
        call("read", id="e-0123456789abcdef")
    assert not folder.exists()


def test_a_web_archive_mcp_folder_opens_unchanged(shared, folder, store, call):
    shutil.copytree(shared / "corpus/web-archive-store", folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    before = {path: path.read_bytes() for path in folder.glob("*.jsonl")}
    listed = call("list").entries
    assert len(listed) == 7
    for entry in listed:
        written = json.loads(before[folder / entry.file])
        slices = all_pages(call, "read", id=entry.id, maxChars=50_000)
        assert "".join(result.excerpt.content for result in slices) == written["content"]
        assert call("read", id=entry.file).entries == (entry,)
        assert entry.source in [hit.source for hit in call("search", query=entry.title).hits]
    assert len(call("search", query="虐待").hits) == 2
    assert len(rows(store, "pythonspeed.com/articles/pipenv-docker/")) == 2
    assert call("rebuild").entries == 7
    assert call("list").entries == listed
    assert {path: path.read_bytes() for path in folder.glob("*.jsonl")} == before


def test_listing_continues_through_entries_of_one_second(store, call):
    documents = [page(f"{URL}/{n}", "toll", day(1 + n // 4)) for n in range(11)]
    kept = store.keep_many([*documents, page(f"{URL}/5", "toll", day(9))], "fetch")
    results = list(all_pages(call, "list", date_from="2024-03-02", max=3))
    entries = [entry for result in results for entry in result.entries]
    assert sorted(entry.id for entry in entries) == sorted(one.id for one in kept[4:11])
    assert [entry.time.day for entry in entries] == [3, 3, 3, 2, 2, 2, 2]
    assert "seen 2 times, last 2024-03-09T12:00:00Z" in "".join(map(str, results))


@pytest.mark.parametrize("format", ["markdown", "text", "links", "raw"])
def test_slices_of_a_read_join_to_the_pages_rendering(store, call, format):
    document = page(URL, '😀 <a href="/a">toll</a> <a href="/b">due</a> ' * 5)
    results = all_pages(call, "read", id=store.keep(document, "fetch").id, format=format, maxChars=17)
    assert "".join(result.excerpt.content for result in results) == render(document, format).text


def test_a_read_names_the_capture_and_finds_passages(store, call):
    document = page(URL, "filler " * 100 + "ten pounds", day(1), provider="wayback", status=410)
    text = call("read", id=store.keep(document, "capture").id, find="Ten Pounds").text()
    for expected in (f"snapshot: {document.capture.snapshot}", "status 410", "1 match(es)", "2024-03-01T12"):
        assert expected in text


@pytest.mark.parametrize(
    ("site", "held"),
    [
        ("ex.test", "012345"),
        ("*.ex.test", "012345"),
        ("ex.test/*", "01235"),
        ("ex.test/Docs", "1"),
        ("ex.test/docs/*", "25"),
        ("ex.test/docs*", "235"),
        ("ex.test/*/A", "12"),
        ("ex.test/docs/#/terms", "5"),
    ],
)
def test_search_list_export_and_the_texts_agree_on_a_site(store, call, site, held):
    addresses = ["ex.test/", "www.ex.test/Docs/a", "ex.test/docs/a", "ex.test/docsy", "sub.ex.test/"]
    addresses += ["ex.test/docs/#/terms", "apex.test/"]
    kept = store.keep_many([page(f"https://{address}", "toll") for address in addresses], "fetch")
    wanted, selection = {kept[int(number)].id for number in held}, Selection(site=parse_site(site))
    listed = call("list", site=site)
    assert {hit.id for hit in call("search", query="toll", site=site).hits} == wanted
    assert ({entry.id for entry in listed.entries}, listed.total) == (wanted, len(wanted))
    assert set(store.select(selection, no_progress)[0]) == wanted
    assert {text.id: text.markdown for text in store.texts(selection)} == dict.fromkeys(wanted, "toll")


def test_a_listing_keeps_its_filters_and_total_from_page_to_page(store, call):
    store.keep_many([page(f"{URL}/{n % 7}", "toll", day(1 + n)) for n in range(20)], "capture")
    store.keep_many([page(URL, "toll", day(1)), page("https://b.test/", "toll")], "fetch")
    results = list(all_pages(call, "list", site="harbour.test", type="capture", max=3))
    assert [(len(result.entries), result.total) for result in results] == [(3, 7), (3, 7), (1, 7)]
    assert call("list").total == 9
    assert call("list", date_to=results[0].entries[-1].id).entries[0] == results[1].entries[0]


def test_a_file_is_read_newest_first(store, call, folder):
    kept = store.keep_many([page(URL, f"text {n}", day(n)) for n in (1, 2, 3)], "fetch")
    (file,) = folder.glob("*.jsonl")
    assert [entry.id for entry in call("read", id=file.name, max_entries=2).entries] == [
        kept[2].id,
        kept[1].id,
    ]


def test_stored_markdown_never_shows_that_a_phrase_is_absent(call, folder):
    folder.mkdir()
    with_source = json.loads(foreign_line(URL, "toll")) | {"raw_html": "<p>toll</p><p>ten pounds</p>"}
    (folder / "a.jsonl").write_text(json.dumps(with_source) + "\n")
    (folder / "b.jsonl").write_bytes(foreign_line("https://b.test/", "toll"))
    ids = {entry.file: entry.id for entry in call("list").entries}
    for id in ("a.jsonl", ids["a.jsonl"]):
        assert call("read", id=id, find="ten pounds").excerpt.matches == 1
    for id in ("b.jsonl", ids["b.jsonl"]):
        assert "the rest is unknown" in call("read", id=id, find="ten pounds").text()


def test_a_file_read_in_part_never_calls_a_phrase_absent(store, call, folder):
    store.keep_many([page(URL, text) for text in ("one", "two", "three")], "fetch")
    (file,) = folder.glob("*.jsonl")
    text = call("read", id=file.name, max_entries=2, find="one").text()
    assert "the newest 2 of 3 entries" in text
    assert "the rest is unknown" in text
    assert call("read", id=file.stem, find="three").excerpt.matches == 1


def test_an_id_cannot_name_a_path_outside_the_folder(store, call, folder, tmp_path):
    store.keep(page(URL, "toll"), "fetch")
    (outside := tmp_path / "outside.jsonl").write_bytes(foreign_line(URL, "private"))
    names = ["../outside.jsonl", "..\\outside.jsonl", str(outside), "..", "C:outside.jsonl", "a\0b"]
    if os.name == "posix":
        (folder / "link.jsonl").symlink_to(outside)
    for name in [*names, "link.jsonl"]:
        with pytest.raises((InvalidArgument, NothingToRead)):
            call("read", id=name)
    assert not call("search", query="private").hits


def test_foreign_and_damaged_lines_are_skipped_and_reported(store, call, folder):
    folder.mkdir()
    bad = [
        b"not json\n",
        b'{"other": 1}\n',
        b"\xff\xfe\n",
        foreign_line(URL, "x", "soon"),
        b"[" * 9999 + b"\n",
    ]
    first = b"\xef\xbb\xbf" + foreign_line(URL, "first toll").replace(b"\n", b"\r\n\r\n")
    (folder / "old.jsonl").write_bytes(b"".join([first, *bad, foreign_line(URL, "last toll").rstrip()]))
    assert call("search", query="toll").hits[0].versions == 2
    for result in (call("list"), call("search", query="toll"), call("read", id="old.jsonl")):
        assert "5 damaged or foreign line(s)" in result.text()
    assert f"old.jsonl, byte {len(first)}: not a line of UTF-8 JSON" in call("rebuild").text()


def test_what_other_programs_append_create_and_remove_is_picked_up(store, call, folder):
    store.keep(page(URL, "toll"), "fetch")
    (ours,) = folder.glob("*.jsonl")
    (theirs := folder / "2020-01-01-fetch-b.jsonl").write_bytes(foreign_line("https://b.test/", "toll"))
    assert len(call("search", query="toll").hits) == 2
    line = foreign_line("https://c.test/", "toll")
    for half, hits in ((line[:30], 2), (line[30:], 3)):
        with ours.open("ab") as file:
            file.write(half)
        assert len((result := call("search", query="toll")).hits) == hits
    assert not result.damage.count
    theirs.write_bytes(foreign_line("https://b.test/", "rewritten, and longer than it was"))
    assert len(call("search", query="toll").hits) == 2
    theirs.unlink()
    assert len(call("list").entries) == 2


def append_to_the_oldest_file(folder, word):
    with min(folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns).open("ab") as file:
        file.write(foreign_line("https://other.test/", word))


def test_a_line_appended_to_any_of_hundreds_of_files_is_found_at_once(store, call, folder):
    store.keep_many([page(f"https://s{number}.test/", "toll") for number in range(300)], "fetch")
    assert call("search", query="toll").total == 300
    append_to_the_oldest_file(folder, "toll")
    assert call("search", query="toll").total == 301


def test_too_many_files_are_looked_through_now_and_then_and_before_words_are_called_absent(
    store, call, folder, monkeypatch
):
    monkeypatch.setattr("pastweb.store.follower._MANY_FILES", 100)
    now = times.now()
    monkeypatch.setattr(times, "now", lambda: now)
    store.keep_many([page(f"https://s{number}.test/", "toll") for number in range(200)], "fetch")
    call("list")
    append_to_the_oldest_file(folder, "appended")
    looked_at, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: looked_at.append(path) or lstat(path))
    call("list")
    assert 0 < len(looked_at) < 100
    assert call("search", query="appended").hits
    append_to_the_oldest_file(folder, "toll")
    now += timedelta(seconds=1)
    assert call("search", query="toll").total == 201


def test_a_line_appended_after_the_last_search_is_found_a_week_later(store, call, folder, monkeypatch):
    monkeypatch.setattr("pastweb.store.follower._MANY_FILES", 50)
    store.keep_many([page(f"https://s{number}.test/", "toll") for number in range(100)], "fetch")
    call("list")
    append_to_the_oldest_file(folder, "appended")
    later = times.now() + timedelta(days=7)
    monkeypatch.setattr(times, "now", lambda: later)
    assert call("search", query="appended").hits


def test_a_line_appended_to_an_old_file_is_found_beside_other_hits(store, call, folder, monkeypatch):
    monkeypatch.setattr("pastweb.store.follower._MANY_FILES", 50)
    folder.mkdir()
    for number in range(100):
        (folder / f"2020-01-01-{number}.jsonl").write_bytes(foreign_line(f"{URL}/{number}", "toll"))
    assert call("search", query="toll").total == 100
    append_to_the_oldest_file(folder, "toll")
    later = times.now() + timedelta(seconds=1)
    monkeypatch.setattr(times, "now", lambda: later)
    assert call("search", query="toll").total == 101


@pytest.mark.parametrize("asked", ["a+b", "a%20b"])
def test_a_space_in_a_query_is_one_page_however_it_is_written(world, archive, asked):
    opened = Store(world.archive_dir, MAX_BYTES)
    for number, query in enumerate(["a+b", "a%20b", "a+b", "a%2Bb"], 1):
        opened.keep(page(f"{URL}?q={query}", f"toll {number}", day(number)), "fetch")
    opened.close()
    listed = pages(archive.snapshots, f"{URL}?q={asked}", limit=1)
    assert [row.time for part in listed for row in part.captures] == [day(3), day(2), day(1)]
    assert "toll 2" in archive.content(f"{URL}?q={asked}", timestamp=times.iso(day(2))).text()


def test_an_index_that_another_process_mended_is_opened_again(store, call, folder, capfd):
    store.keep_many([page(f"{URL}/{number}", f"toll {number}") for number in range(30)], "fetch")
    assert call("search", query="toll").total == 30
    for path in folder.glob(".index/text-*/*.idx"):
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size - 120))
    other = Store(folder, MAX_BYTES)
    other.index(no_progress)
    other.close()
    assert call("search", query="toll").total == 30
    assert "panicked" not in capfd.readouterr().err


def test_a_part_of_a_browsed_page_is_read_by_its_id(store, call):
    parts = [
        page(f"urn:view:{URL}", b"\x89PNG\r\n\x1a\n\0", headers=(("Content-Type", "image/png"),)),
        page(f"{URL}.js", b"scripted()", headers=(("Content-Type", "text/javascript"),)),
    ]
    screenshot, script = store.keep_parts(parts, store.keep(page(URL, "toll"), "fetch").id)
    assert "type: image/png" in call("read", id=screenshot).text()
    assert "scripted()" in call("read", id=script).text()


def test_someone_elses_half_line_is_sealed_and_left(store, call, folder):
    store.keep(page(URL, "one"), "fetch")
    (path,) = folder.glob("*.jsonl")
    with path.open("ab") as file:
        file.write(b'{"type": "fet')
    kept = store.keep(page(URL, "two"), "fetch")
    assert path.read_bytes().split(b"\n")[1] == b'{"type": "fet'
    assert call("rebuild").damage.count == 1
    assert call("search", query="two").hits[0].id == kept.id


def test_entries_outlive_their_warc_files(store, call, folder):
    kept = store.keep(page(URL, "ten pounds", provider="wayback"), "capture")
    shutil.rmtree(folder / "warc")
    assert call("read", id=kept.id).excerpt.content == lines(folder)[0]["content"]
    assert store.document(kept.id).capture.holder == "wayback"


@pytest.mark.skipif(os.name != "posix", reason="the stand-in program is a shell script")
def test_rebuild_refreshes_an_fst_index_or_says_why_not(store, call, folder, tmp_path, monkeypatch):
    store.keep(page(URL, "toll"), "fetch")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "index.fst" not in call("rebuild").text()
    (folder / "index.fst").touch()
    assert "fst-indexer is not on PATH" in call("rebuild").text()
    (program := tmp_path / "fst-indexer").write_text('#!/bin/sh\necho "$@" > "$3/index.fst"\n')
    program.chmod(0o700)
    assert call("rebuild").fst == "refreshed"
    expected = f"build --dir {folder} --pattern *.jsonl --extractor jsonl --output {folder}\n"
    assert (folder / "index.fst").read_text() == expected
    program.write_text("#!/bin/sh\necho broken >&2; exit 3\n")
    assert 'exited with 3: "broken"' in call("rebuild").text()


def test_declaring_the_operations_loads_no_storage_library():
    modules = ", ".join(f"pastweb.operations.{name}" for name in ("search", "list", "read", "rebuild"))
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sqlite3", "tantivy", "filelock", "pastweb.store"} & set(loaded.split())


def test_a_page_is_found_by_a_title_that_alone_has_changed(store, call):
    for number, title in enumerate(["Fees", "Withdrawn dues"], 1):
        store.keep(page(URL, "toll", day(number), title=title), "fetch")
    for _ in range(2):
        assert [hit.title for hit in call("search", query='toll "withdrawn dues"').hits] == ["Withdrawn dues"]
        assert not call("search", query='"drawn"').hits
        call("rebuild")
