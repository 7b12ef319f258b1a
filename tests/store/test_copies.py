"""Two copies of one archive, both used, and then copied together."""

import os
import subprocess

import pytest
from store.pages import MAX_BYTES, page

from pastweb.model.entry import Search
from pastweb.store.store import Store

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses cp")


def fetch(folder, name):
    store = Store(folder, MAX_BYTES)
    kept = store.keep(page(f"https://a.test/{name}", f"toll {name}"), "fetch")
    store.search(Search("toll"))
    store.close()
    return kept.id


def copy(source, destination):
    subprocess.run(["cp", "-a", f"{source}/.", destination], check=True)


def copy_newer(source, destination, pattern):
    for path in source.glob(pattern):
        old = destination / path.relative_to(source)
        if path.is_file() and (not old.exists() or old.stat().st_mtime_ns < path.stat().st_mtime_ns):
            old.parent.mkdir(exist_ok=True)
            subprocess.run(["cp", "-a", path, old], check=True)


@pytest.mark.parametrize("first", ["**/*", "warc/*", "*.jsonl", ".index/**/*", ".journal/*"])
@pytest.mark.parametrize("is_copy_newer", [True, False])
def test_nothing_is_lost_and_all_is_found_whichever_file_arrives_first(
    world, archive, tmp_path, first, is_copy_newer
):
    ours, other = world.archive_dir, tmp_path / "copy"
    ids = {fetch(ours, "shared")}
    copy(ours, other)
    ids |= {fetch(folder, folder.name) for folder in ((ours, other) if is_copy_newer else (other, ours))}
    for pattern in (first, "**/*"):
        copy_newer(other, ours, pattern)
        assert {hit.id for hit in archive.search("toll").hits} == {one.id for one in archive.list().entries}
    ids.add(fetch(ours, "later"))
    assert {hit.id for hit in archive.search("toll").hits} == ids
    assert archive.verify().exit_code == 0


def test_an_entry_whose_file_was_overwritten_is_made_again_from_its_record(world, archive):
    ids = {fetch(world.archive_dir, name) for name in ("one", "two")}
    (path,) = world.archive_dir.glob("*.jsonl")
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    assert {hit.id for hit in archive.search("toll").hits} == ids
    assert archive.verify().exit_code == 0
