"""`format-1/` was written by the first release. It is never written again: every later one must open it."""

import gzip
import shutil
from pathlib import Path

from store.pages import lines
from transfer.files import PNG, holdings

from pastweb.model.entry import Search

FIXTURE = Path(__file__).with_name("format-1")


def test_an_archive_of_the_first_format_opens(world, archive):
    shutil.copytree(FIXTURE, world.archive_dir)
    held = holdings(world.archive_dir)
    assert len(held) == 13
    assert {line["id"] for line in lines(FIXTURE)} < set(held)
    bodies = [document.body for document in held.values()]
    assert bodies.count("<title>東京</title><p>harbour fees</p>".encode()) == 2
    assert bodies.count(b"<title>Zipped</title><p>squeezed words</p>") == 2
    assert PNG in bodies
    assert "https://c.test/" in archive.search("archived").text()
    assert archive.verify().exit_code == 0
    assert archive.import_(FIXTURE).added == 0


def test_a_record_of_a_newer_format_is_named_and_not_guessed_at(store, folder):
    (folder / "warc").mkdir(parents=True)
    newer = b"WARC/1.1\r\nPastweb-Format: 2\r\nContent-Length: 0\r\n\r\n\r\n\r\n"
    (folder / "warc/a.warc.gz").write_bytes(gzip.compress(newer))
    assert "newer pastweb; upgrade" in store.search(Search("word")).damage.first[0].reason
