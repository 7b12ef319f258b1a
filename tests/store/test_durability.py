import errno
import gzip
import json
import os
import random
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
from store.pages import MAX_BYTES, day, lines, page, rows
from warcio.archiveiterator import ArchiveIterator

from pastweb.errors import StoreError
from pastweb.model.entry import Search
from pastweb.store.journal import PendingAppends
from pastweb.store.store import Store

URL = "https://harbour.test/fees"
KILLS = int(os.environ.get("PASTWEB_TEST_KILLS", "25"))
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits and modes")


def start_writer(job, folder, name, count=0):
    command = [sys.executable, "-m", "store.writer", job, str(folder), name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT)


def run(code, *arguments):
    prelude = "import os, sys\nfrom pathlib import Path\nfrom store.pages import *\n"
    prelude += "from pastweb.store.store import *\nfrom pastweb.errors import StoreError\n"
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    assert not done.stderr
    return done.stdout


def recorded_ids(folder):
    """As another reader finds them, every checksum checked."""
    ids = []
    for path in folder.glob("warc/*"):
        with gzip.open(path) as members:
            members.read()
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                record.content_stream().read()
                if sighting := record.rec_headers.get_header("Pastweb-Sighting"):
                    ids.append(json.loads(sighting)["id"])
    return sorted(ids)


def truth(folder):
    return {path: path.read_bytes() for path in [*folder.glob("*.jsonl"), *folder.glob("warc/*")]}


def test_eight_processes_lose_and_duplicate_nothing(store, folder):
    writers = [start_writer("share", folder, f"w{number}", 20) for number in range(8)]
    acknowledged = sorted({id for writer in writers for id in writer.communicate()[0].split()})
    assert [writer.returncode for writer in writers] == [0] * 8
    assert len(acknowledged) == 8 * 20 + 20
    assert sorted(line["id"] for line in lines(folder)) == recorded_ids(folder) == acknowledged
    assert store.search(Search("own")).searched == len(acknowledged)


def test_threads_share_one_store(store, folder):
    def keep_and_find(number):
        kept = store.keep(page(f"{URL}/{number}", f"word{number}"), "fetch")
        if number == 20:
            store.rebuild()
        return [hit.id for hit in store.search(Search(f"word{number}")).hits] == [kept.id]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(keep_and_find, range(40)))
    assert len(recorded_ids(folder)) == 40


def test_kills_lose_no_acknowledged_entry(store, folder):
    chance, acknowledged = random.Random(1), set()
    for number in range(KILLS):
        with start_writer("until_killed", folder, f"k{number}") as writer:
            output = writer.stdout.readline()
            time.sleep(chance.random() * 0.06)
            writer.kill()
            output += writer.stdout.read()
        acknowledged.update(output[: output.rindex("\n")].split())
    acknowledged.add(store.keep(page(URL, "kept"), "fetch").id)
    written = sorted(line["id"] for line in lines(folder))
    assert written == recorded_ids(folder)
    assert acknowledged <= set(written)
    assert all(b"kept" in store.document(id).body for id in acknowledged)
    found = store.search(Search("kept", limit=len(written)))
    assert sorted(hit.id for hit in found.hits) == written
    assert not found.damage.count


class Died(BaseException):
    pass


def cut_writes_short(monkeypatch, folder, share, error):
    """As if only that share of a write's bytes had reached the files."""
    append = PendingAppends.append

    def torn(batch, note):
        append(batch, note)
        room = int(share * sum(span.end - span.start for span in note.spans))
        for span in note.spans:
            os.truncate(folder / span.file, min(span.start + max(room, 0), span.end))
            room -= span.end - span.start
        raise error

    monkeypatch.setattr(PendingAppends, "append", torn)


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.75, 0.9, 0.999])
@pytest.mark.parametrize("error", [Died(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_write_cut_short_is_taken_back_whole(store, folder, monkeypatch, share, error):
    store.keep(page(URL, "first"), "fetch")
    before, batch = truth(folder), [page(URL, "second"), page("https://other.test/", "third")]
    with monkeypatch.context() as patch:
        cut_writes_short(patch, folder, share, error)
        with (
            pytest.raises(Died)
            if isinstance(error, Died)
            else pytest.raises(StoreError, match="disk is full")
        ):
            store.keep_many(batch, "fetch")
    assert len(rows(store, URL)) == 1
    assert truth(folder) == before
    assert not any(kept.is_duplicate for kept in store.keep_many(batch, "fetch"))
    assert len(lines(folder)) == len(recorded_ids(folder)) == 3


@posix_only
def test_files_and_their_new_names_are_synced_before_an_id_is_returned(store, folder, monkeypatch):
    synced, fsync = {}, os.fsync

    def state(file):
        status = os.stat(file)  # noqa: PTH116
        return sorted(os.listdir(file)) if stat.S_ISDIR(status.st_mode) else status.st_size  # noqa: PTH208

    def noting(descriptor):
        synced[os.fstat(descriptor).st_ino] = state(descriptor)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    for url, text in ((URL, "first"), (URL, "appended"), ("https://other.test/", "in a new file")):
        store.keep(page(url, text), "fetch")
        for path in [*truth(folder), folder / "warc", folder]:
            assert synced.get(path.stat().st_ino) == state(path), path
    assert folder.parent.stat().st_ino in synced


@pytest.mark.parametrize("step", ["append", "sync"])
def test_a_write_that_fails_is_taken_back_before_the_error_is_raised(store, folder, monkeypatch, step):
    store.keep(page(URL, "first"), "fetch")
    before, full = truth(folder), OSError(errno.ENOSPC, "No space left on device")
    with monkeypatch.context() as patch:
        if step == "append":
            cut_writes_short(patch, folder, 0.9, full)
        else:
            patch.setattr(os, "fsync", Mock(side_effect=full))
        with pytest.raises(StoreError, match="disk is full"):
            store.keep_many([page(URL, "second"), page("https://other.test/", "third")], "fetch")
    assert truth(folder) == before
    assert len(rows(store, URL)) == 1


@posix_only
@pytest.mark.parametrize("has_index", [True, False])
def test_reading_needs_no_room_on_the_disk(store, folder, has_index):
    store.keep(page(URL, "toll one"), "fetch")
    store.search(Search("toll"))
    kept = store.keep(page(f"{URL}/2", "toll two"), "fetch")
    store.close()
    if not has_index:
        shutil.rmtree(folder / ".index")
    code = """
import resource, tantivy, filelock
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
store = Store(Path(sys.argv[1]), MAX_BYTES)
print(store.search(Search("toll")).total, store.entries(Selection(), None, 9).total)
print(b"two" in store.document(sys.argv[2]).body)
"""
    assert run(code, folder, kept.id).split() == ["2", "2", "True"]
    assert store.search(Search("toll")).total == 2


def test_a_torn_warc_with_no_note_is_left_and_reported(store, folder):
    first, _ = store.keep_many([page(URL, "first"), page(URL, "second")], "fetch")
    (warc,) = folder.glob("warc/*")
    os.truncate(warc, size := warc.stat().st_size - 20)
    shutil.rmtree(folder / ".journal")
    third = store.keep(page(URL, "third"), "fetch")
    assert warc.stat().st_size == size
    assert store.rebuild().damage.count == 1
    assert b"first" in store.document(first.id).body
    assert b"third" in store.document(third.id).body


def test_a_flipped_byte_costs_one_record_and_keeping_it_again_mends_it(store, folder):
    damaged, sound = (page(URL, text, day(n), provider="wayback") for n, text in ((1, "one"), (2, "two")))
    kept = store.keep_many([damaged, sound], "capture")
    (warc,) = folder.glob("warc/*")
    data = bytearray(warc.read_bytes())
    data[len(data) // 3] ^= 1
    warc.write_bytes(data)
    with pytest.raises(StoreError, match="damaged"):
        store.document(kept[0].id)
    assert store.kept_snapshot(damaged.capture.snapshot) is None
    store.keep(damaged, "capture")
    assert store.rebuild().damage.count == 1
    assert [store.kept_snapshot(one.capture.snapshot) for one in (damaged, sound)] == [damaged, sound]


@posix_only
def test_a_write_that_the_system_refuses_damages_nothing(store, folder):
    store.keep(page(URL, "first"), "fetch")
    before = truth(folder)
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
try:
    Store(Path(sys.argv[1]), MAX_BYTES).keep(page("https://big.test/", os.urandom(600_000)), "fetch")
except StoreError as error:
    print(error)
"""
    assert run(code, folder) == f"cannot write to the local archive at {folder}: File too large\n"
    assert truth(folder) == before
    store.keep(page(URL, "second"), "fetch")
    assert len(recorded_ids(folder)) == 2


@posix_only
def test_a_read_only_folder_can_be_read_and_refuses_writes():
    code = """
folder = Path(sys.argv[1])
store = Store(folder, MAX_BYTES)
kept = store.keep(page("https://a.test/", "toll"), "fetch")
store.search(Search("toll"))
store.close()
for path in [folder, *folder.rglob("*")]:
    path.chmod(0o555 if path.is_dir() else 0o444)
if os.getuid() == 0:  # modes do not bind root
    import shutil, tempfile
    os.setuid(65534)
store = Store(folder, MAX_BYTES)
print(store.search(Search("toll")).hits[0].id == kept.id, b"toll" in store.document(kept.id).body)
try:
    store.keep(page("https://a.test/", "more"), "fetch")
except StoreError as error:
    print(error)
print(len(rows(store, "a.test")))
store.close()
"""
    with tempfile.TemporaryDirectory() as folder:
        found, refusal, count = run(code, folder).splitlines()
    assert (found, count) == ("True True", "1")
    assert "it is read-only" in refusal


def test_a_file_in_the_folders_place_is_named(tmp_path):
    (tmp_path / "archive").touch()
    store = Store(tmp_path / "archive", MAX_BYTES)
    for use in (lambda: store.keep(page(URL, "toll"), "fetch"), lambda: store.search(Search("toll"))):
        with pytest.raises(StoreError, match="a file stands where a folder should be"):
            use()
