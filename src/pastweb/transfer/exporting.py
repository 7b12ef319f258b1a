"""Exporting: the form follows the name, and the export appears whole or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pastweb.errors import InvalidArgument, StoreError
from pastweb.progress import Progress
from pastweb.store import entries
from pastweb.store.documents import StoredCapture
from pastweb.store.store import Store
from pastweb.transfer.export_folder import write_folder
from pastweb.transfer.export_parquet import write_parquet
from pastweb.transfer.export_warc import write_wacz, write_warc

_NO_FOLDER_ENDS_IN = (
    ".warc",
    ".arc",
    ".gz",
    ".zip",
    ".tar",
    ".har",
    ".json",
    ".csv",
    ".html",
    ".pdf",
    ".txt",
)


class Form(NamedTuple):
    name: str
    write: Callable[[Iterable[StoredCapture], Path], None]
    has_bytes: bool = True


def _write_jsonl(exhibits: Iterable[StoredCapture], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(entries.encode(exhibit.entry) for exhibit in exhibits if exhibit.entry)


FOLDER = Form("folder", write_folder)
FORMS = {
    ".wacz": Form("wacz", write_wacz),
    ".warc.gz": Form("warc", write_warc),
    ".jsonl": Form("jsonl", _write_jsonl, has_bytes=False),
    ".parquet": Form("parquet", write_parquet, has_bytes=False),
}


def form_of(out: Path) -> Form:
    name = out.name.lower()
    if form := next((form for suffix, form in FORMS.items() if name.endswith(suffix)), None):
        return form
    if name.endswith(_NO_FOLDER_ENDS_IN):
        raise InvalidArgument.expected(
            "out", f"a name that ends in {', '.join(FORMS)}, or a folder's", out.name
        )
    return FOLDER


def check_place(out: Path, archive: Path) -> None:
    if os.path.lexists(out):
        raise InvalidArgument(f"out: {out} exists, and export never overwrites. Give a new name")
    if out.resolve().is_relative_to(archive.resolve()):
        raise InvalidArgument(f"out: {out} is inside the local archive. Give a place outside {archive}")


def exhibits(store: Store, ids: list[str], progress: Progress) -> Iterator[StoredCapture]:
    """Each is checked, so that an export never gives a fresh hash to what has been altered."""
    for done, id in enumerate(ids, 1):
        try:
            exhibit = store.exhibit(id)
        except StoreError as error:
            raise StoreError(f"nothing was exported: {error}. `pastweb verify` names the cure") from error
        if not exhibit:
            raise StoreError(f"nothing was exported: {id} was forgotten meanwhile. Try again")
        record, entry = exhibit.record, exhibit.entry
        if (entry and entry.is_altered) or (record and not record.is_intact):
            raise StoreError(
                f"nothing was exported: {id} does not match its hash. `pastweb verify` names the cure"
            )
        yield exhibit
        progress("exporting", done, len(ids))


def write(form: Form, exhibits: Iterable[StoredCapture], out: Path) -> int:
    """Returns its size."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".pastweb-export-", dir=out.parent) as scratch:
            form.write(exhibits, draft := Path(scratch, "export"))
            files = [path for path in (draft, *draft.rglob("*")) if path.is_file()]
            size = sum(path.stat().st_size for path in files)
            for path in files:  # or a power cut could leave its name without its bytes
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            _put_in_place(draft, out)
            return size
    except OSError as error:
        raise StoreError(f"nothing was exported: cannot write {out}: {error.strerror or error}") from error


def _put_in_place(draft: Path, out: Path) -> None:
    """A rename would replace whatever took the name meanwhile, where a link fails."""
    try:
        os.link(draft, out)
    except OSError:  # a folder, or a file system without links
        if os.path.lexists(out):
            raise FileExistsError("it exists, and export never overwrites") from None
        draft.rename(out)
