import gzip
import re
import zipfile

import pytest
from msgspec.structs import replace
from store.pages import MAX_BYTES, day, foreign_line, page
from transfer.files import gzipped, record, zipped

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.store import entries, records
from pastweb.transfer.verify import Verifier


def flaws_after_each_flip(path, checked, positions, masks=(0x01, 0x80)):
    sound = path.read_bytes()
    for position in positions:
        for mask in masks:
            path.write_bytes(sound[:position] + bytes([sound[position] ^ mask]) + sound[position + 1 :])
            yield position, Verifier(MAX_BYTES, lambda label, done, total: None).check(checked).flaws
    path.write_bytes(sound)


def test_any_flipped_byte_in_a_warc_is_found(store, world):
    store.keep_many([page("https://a.test/", "harbour fees", day(number)) for number in (1, 2)], "fetch")
    path = next(world.archive_dir.glob("warc/*"))
    flips = flaws_after_each_flip(path, world.archive_dir, range(path.stat().st_size))
    assert [position for position, flaws in flips if not flaws.count] == []


def test_any_flipped_byte_in_an_entry_is_found(store, world):
    store.keep(page("https://a.test/", "harbour “fees”<p>東京"), "fetch")
    path = next(world.archive_dir.glob("*.jsonl"))
    for _, flaws in flaws_after_each_flip(path, world.archive_dir, range(path.stat().st_size - 1)):
        assert (flaws.first[0].file, flaws.first[0].place) == (path.name, "line 1")


@pytest.mark.parametrize("name", ["out.wacz", "out.warc.gz", "out"])
def test_a_flipped_byte_in_an_export_is_found(archive, ids, tmp_path, name):
    archive.export(out := tmp_path / name, [ids["coded"], ids["search"]])
    assert archive.verify(out).text().startswith("[verify] intact")
    for path in [path for path in (out, *out.rglob("*")) if path.is_file()]:
        positions = range(0, path.stat().st_size, 7)
        if name == "out.wacz":
            with zipfile.ZipFile(out) as package:
                members = [package.read(member) for member in package.namelist()]
            starts = [(path.read_bytes().index(member), len(member)) for member in members]
            positions = [position for start, size in starts for position in range(start, start + size, 7)]
        assert all(flaws.count for _, flaws in flaws_after_each_flip(path, out, positions, [0x01]))


def test_the_command_exits_1_and_names_the_record_and_a_cure_that_works(world, archive, ids, tmp_path):
    assert world.run("verify").returncode == 0
    archive.export(backup := tmp_path / "backup.wacz")
    path = next(world.archive_dir.glob("warc/*"))
    data = bytearray(path.read_bytes())
    data[[match.start() for match in re.finditer(b"\x1f\x8b\x08\x04", data)][2] - 12] ^= 0xFF
    path.write_bytes(data)
    ran = world.run("verify")
    assert ran.returncode == 1
    assert re.search(rf"warc/{path.name}, byte \d+: .*\(https://a.test/fees\)\n    cure: ", ran.stdout)
    assert f"{ids['back']}: the record that holds its bytes is damaged" in ran.stdout
    archive.import_(backup)
    assert archive.forget(damaged=True, yes=True).damaged == 1
    assert archive.verify().exit_code == 0
    assert "harbour" in archive.read(ids["back"]).text()


def test_an_altered_entry_is_made_again_from_its_record(world, archive, ids):
    path = next(world.archive_dir.glob("*-b-test.jsonl"))
    path.write_bytes(path.read_bytes().replace(b"moved here", b"moved away"))
    cure = archive.verify().flaws.first[-1].cure
    archive.forget(damaged=True, yes=True)
    archive.import_(re.search("import (.*) to make", cure)[1])
    assert archive.verify().exit_code == 0
    assert ids["moved"] in archive.search('"moved here"').text()


def test_an_edited_entry_is_found_although_its_hashes_were_made_again(world, archive, store):
    store.keep(page("https://a.test/", "harbour fees"), "fetch")
    path = next(world.archive_dir.glob("*.jsonl"))
    edited = replace(entries.decode(path.read_bytes()), timestamp="2020-01-01T00:00:00Z")
    path.write_bytes(entries.encode(entries.hashed(edited)))
    assert "is not that of its record" in archive.verify().text()


def test_a_changed_time_and_a_missing_file_are_found(world, archive, ids):
    path = next(world.archive_dir.glob("*-b-test.jsonl"))
    path.write_bytes(path.read_bytes().replace(b"2024-03-06", b"2023-03-06"))
    assert "the entry does not match its hash (https://b.test/old)" in archive.verify().text()
    next(world.archive_dir.glob("warc/*")).unlink()
    assert f"{ids['cut']}: its record is damaged or missing" in archive.verify().text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"harbour", b"airport"),
        (b"2024-03-01T12", b"2021-03-01T12"),
        (b"WARC-Date: 2024", b"WARC-Date: 2021"),
        (b"URI: https://a.test", b"URI: https://z.test"),
        (b"HTTP/1.1 200", b"HTTP/1.1 410"),
    ],
)
def test_an_edit_is_found_although_the_file_was_compressed_again(archive, ids, tmp_path, saved, old, new):
    archive.export(tmp_path / "a.warc.gz")
    plain = gzip.decompress((tmp_path / "a.warc.gz").read_bytes())
    assert archive.verify(saved("same.warc.gz", gzip.compress(plain))).exit_code == 0
    assert ids["first"] in archive.verify(saved("b.warc.gz", gzip.compress(plain.replace(old, new)))).text()


def test_a_file_added_to_or_taken_from_a_folder_is_named(archive, ids, tmp_path):
    archive.export(out := tmp_path / "out")
    next(out.glob("files/*.png")).rename(out / "files/planted.png")
    text = archive.verify(out).text()
    assert ".png: it is missing" in text
    assert "files/planted.png: it is not listed" in text


@pytest.mark.parametrize(("old", "new"), [(b"pilot", b"Pilot"), (b"2024-03-02", b"2021-03-02")])
def test_an_edited_jsonl_export_is_found(archive, ids, tmp_path, old, new):
    archive.export(out := tmp_path / "out.jsonl")
    assert archive.verify(out).exit_code == 0
    out.write_bytes(out.read_bytes().replace(old, new))
    assert "line 2: the entry does not match its hash (https://a.test/fees)" in archive.verify(out).text()


def test_other_programs_files_are_checked_against_their_own_hashes(archive, shared, saved):
    for path in [*(shared / "corpus/warc/wacz").iterdir(), shared / "corpus/web-archive-store"]:
        assert archive.verify(path).exit_code == 0
    assert archive.verify(
        saved("a.warc.gz", gzipped(record("http://a.test/", b"ab").replace(b"\nab", b"\nba")))
    ).exit_code
    assert archive.verify(
        saved("a.wacz", zipped({"archive/a.warc": record("http://a.test/", b"")}))
    ).exit_code


def test_what_has_no_hash_is_never_called_intact(archive, saved):
    with pytest.raises(NothingToRead, match="holds no hashes"):
        archive.verify(saved("a.jsonl", foreign_line("https://a.test/", "text")))
    with pytest.raises(InvalidArgument, match="it is not WARC"):
        archive.verify(saved("notes.txt", b"notes"))
    with pytest.raises(NothingToRead, match="no local archive"):
        archive.verify()


def test_the_cure_also_drops_a_record_that_was_edited_and_still_reads(world, archive, ids):
    (warc,) = world.archive_dir.glob("warc/*.gz")
    with warc.open("rb") as file:
        ((start, length),) = [place for *place, found in records.scan(file) if found.id == ids["changed"]]
    data = warc.read_bytes()
    edited = gzip.decompress(data[start : start + length]).replace(b"HTTP/1.1 ", b"HTTP/1.0 ", 1)
    warc.write_bytes(data[:start] + gzip.compress(edited) + data[start + length :])
    assert "do not match their hash" in archive.verify().text()
    archive.forget(damaged=True, yes=True)
    assert "do not match their hash" not in archive.verify().text()
    assert archive.read(ids["first"]).text()
