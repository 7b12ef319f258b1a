"""Exporting: the form follows the name, and the export appears whole or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pastweb.errors import InvalidArgument, NothingToRead, StoreError
from pastweb.files import check_is_new, path_of, sync
from pastweb.model import times, urls
from pastweb.model.entry import Damage, is_entry_id
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.progress import Progress
from pastweb.providers.registry import Registry
from pastweb.store import entries
from pastweb.store.documents import StoredCapture
from pastweb.store.lookups import Selection
from pastweb.store.store import Store
from pastweb.text import present
from pastweb.transfer.export_folder import write_folder
from pastweb.transfer.export_table import write_csv, write_parquet
from pastweb.transfer.export_warc import write_wacz, write_warc
from pastweb.transfer.report_page import SUMS
from pastweb.transfer.stamp import stamps_of

_NO_FOLDER = re.compile(r"\.(?:w?arc|gz|zst|zip|tar|har|json|html|pdf|txt)\Z")
_CURE = "`pastweb verify` names the cure"
_IN_A_SECOND = 100
_SYNCS_AT_ONCE = 16


class Form(NamedTuple):
    name: str
    write: Callable[[Iterable[StoredCapture], Path], None]
    has_bytes: bool = True


class Export(NamedTuple):
    out: Path
    form: Form
    captures: int
    parts: int
    bytes: int
    damage: Damage


def _write_jsonl(captures: Iterable[StoredCapture], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(entries.encode(stored.entry) for stored in captures if stored.entry)


FOLDER = Form("folder", write_folder)
FORMS = {
    ".wacz": Form("wacz", write_wacz),
    ".warc.gz": Form("warc", write_warc),
    ".jsonl": Form("jsonl", _write_jsonl, has_bytes=False),
    ".csv": Form("csv", write_csv, has_bytes=False),
    ".parquet": Form("parquet", write_parquet, has_bytes=False),
}


def entry_id(store: Store, registry: Registry, name: str) -> str:
    """Of an entry id or a snapshot URL. No archive is asked."""
    if is_entry_id(name):
        if not store.holds(name):
            raise NothingToRead(f"nothing was exported: {name} is not in the local archive")
        return name
    if not (pin := registry.recognise(name)):
        raise InvalidArgument.expected("ids", "entry ids such as e-5c1f09a27be43f1c, or snapshot URLs", name)
    if copy := store.kept_snapshot(pin.snapshot):
        pin = copy.capture
    if url := urls.clean(pin.url):
        rows = store.captures(
            Query(Target(url), times.second_of(pin.time), newest_first=True), None, _IN_A_SECOND
        )
        held = [row for row in rows if pin.archive in (row.archive, row.holder)]
        if held:
            return str(min(held, key=lambda row: (row.url != url, bool(row.imported_from))).locator)
    raise NothingToRead(
        f"nothing was exported: {present.quoted(urls.without_credentials(name))} is not in the local archive."
        " Read it with `pastweb content` first, and give the snapshot that its answer names"
    )


def export(
    store: Store, selection: Selection, name: str, progress: Progress, *, is_stamped: bool = False
) -> Export:
    form = _form_of(out := path_of(name, "out"))
    check_place(out, store.folder, "out")
    if is_stamped and form is FOLDER:
        form = form._replace(write=partial(write_folder, is_stamped=True))
    elif form is not FOLDER and out.parent.is_dir():
        for stale in stamps_of(out):  # it would fail the new file's check
            check_place(stale, store.folder, "out")
    ids, damage = store.select(selection, progress)
    if not ids:
        notes = ["nothing was exported: no capture in the local archive matches", *damage.notes()]
        raise NothingToRead("; ".join(notes))
    pages = 0

    def captures() -> Iterator[StoredCapture]:
        nonlocal pages
        for done, id in enumerate(ids, 1):
            yield (stored := checked(store, id))
            pages += bool(stored.entry)
            progress("exporting", done, len(ids))

    size = write_whole(partial(form.write, captures()), out)
    return Export(out, form, pages, len(ids) - pages if form.has_bytes else 0, size, damage)


def hashed_file(out: Path) -> Path:
    """The one whose hash stands for the whole export."""
    return out / SUMS if out.is_dir() else out


def _form_of(out: Path) -> Form:
    name = out.name.lower()
    if form := next((form for suffix, form in FORMS.items() if name.endswith(suffix)), None):
        return form
    if _NO_FOLDER.search(name):
        raise InvalidArgument.expected(
            "out", f"a name that ends in {', '.join(FORMS)}, or a folder's", out.name
        )
    return FOLDER


def check_place(out: Path, archive: Path, argument: str) -> None:
    check_is_new(out, argument)
    if out.resolve().is_relative_to(archive.resolve()):
        raise InvalidArgument.of(
            argument, f"{out} is inside the local archive. Give a place outside {archive}"
        )


def checked(store: Store, id: str) -> StoredCapture:
    """An export never gives a fresh hash to what has been altered."""
    try:
        stored = store.stored_capture(id)
    except StoreError as error:
        raise StoreError(f"nothing was exported: {error}. {_CURE}") from error
    if not stored:
        raise StoreError(f"nothing was exported: {id} was forgotten meanwhile. Try again")
    if (stored.entry and stored.entry.is_altered) or (stored.record and not stored.record.is_intact):
        raise StoreError(f"nothing was exported: {id} does not match its hash. {_CURE}")
    return stored


def write_whole(write: Callable[[Path], None], out: Path) -> int:
    """It appears whole or not at all. Returns its size."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".pastweb-export-", dir=out.parent) as scratch:
            write(draft := Path(scratch, "export"))
            files = [path for path in (draft, *draft.rglob("*")) if path.is_file()]
            with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:  # the disk commits them together
                size = sum(threads.map(_sync, (files[n::_SYNCS_AT_ONCE] for n in range(_SYNCS_AT_ONCE))))
            _put_in_place(draft, out)
            return size
    except OSError as error:
        raise StoreError(f"nothing was exported: cannot write {out}: {error.strerror or error}") from error


def _sync(files: list[Path]) -> int:
    """Or a power cut could leave a name without its bytes. Returns their size."""
    for path in files:
        with path.open("r+b") as file:
            sync(file)
    return sum(path.stat().st_size for path in files)


def _put_in_place(draft: Path, out: Path) -> None:
    """A rename would replace whatever took the name meanwhile, where a link fails."""
    try:
        os.link(draft, out)
    except OSError:  # a folder, or a file system without links
        if os.path.lexists(out):
            raise FileExistsError("it exists, and export never overwrites") from None
        draft.rename(out)
