# Written by docs/reference.py. Do not edit.
# fmt: off
# ruff: noqa: E501, I001
from collections.abc import Callable, Sequence
from datetime import date
from inspect import Signature
from os import PathLike
from typing import Literal, ParamSpec, TypeVar

from pastweb.operations.declare import Operation
from pastweb.operations.result import Result
from pastweb.model.capture import Capture
from pastweb.operations.browse import Browsed
from pastweb.operations.content import Content
from pastweb.operations.diff import Diff
from pastweb.operations.diff_site import SiteDiff
from pastweb.operations.export import Exported
from pastweb.operations.fetch import Fetched
from pastweb.operations.forget import Forgotten
from pastweb.operations.history_result import History
from pastweb.operations.import_ import Imported
from pastweb.operations.links_result import LinkReport
from pastweb.operations.list import Entries
from pastweb.operations.providers import Providers
from pastweb.operations.pull import Pulled
from pastweb.operations.read import Read
from pastweb.operations.rebuild import Rebuilt
from pastweb.operations.restore import Restored
from pastweb.operations.save import Saved
from pastweb.operations.search import SearchResults
from pastweb.operations.snapshots import Listing
from pastweb.operations.verify import Verified
from pastweb.operations.view import Viewed
from pastweb.operations.watch import Watched
from pastweb.operations.web_search import WebResults

_P = ParamSpec("_P")
_R = TypeVar("_R", bound=Result)

def signature_of(operation: Operation[..., Result]) -> Signature: ...
def _operation(function: Callable[_P, _R]) -> Operation[_P, _R]: ...
@_operation
def history(target: str | Capture, *, find: str = '', regex: bool = False, ids: bool = False, format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'article', select: str = '', ignore: str = '', provider: str | Sequence[str] = 'all', from_: str | date | int | None = '', to: str | date | int | None = '', reads: int = 60, max_chars: int = 0, report: str | PathLike[str] | None = '', stamp: bool = False, collection: str | int | None = '', cache: bool = True, timeout: float = 45) -> History: ...
@_operation
def snapshots(target: str | Capture, *, provider: str | Sequence[str] = 'all', from_: str | date | int | None = '', to: str | date | int | None = '', limit: int = 10, order: Literal['newest', 'oldest'] = 'newest', per: Literal['capture', 'change', 'day', 'month', 'year', 'url'] = 'capture', state: Literal['any', 'gone', 'error', 'redirects', 'alive'] = 'any', status: str | int | Sequence[str | int] | None = '', type: str = '', cursor: str = '', collection: str | int | None = '', cache: bool = True, timeout: float = 45) -> Listing: ...
@_operation
def content(target: str | Capture, *, provider: str | Sequence[str] = 'all', timestamp: str | date | int | None = '', at: str | date | int | None = '', format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'text', find: str = '', regex: bool = False, section: str = '', max_chars: int = 20000, offset: int = 0, collection: str | int | None = '', cache: bool = True, timeout: float = 45) -> Content: ...
@_operation
def view(target: str | Capture, *, timestamp: str | date | int | None = '', at: str | date | int | None = '', out: str | PathLike[str] | None = '', provider: str | Sequence[str] = 'all', collection: str | int | None = '', cache: bool = True, timeout: float = 120) -> Viewed: ...
@_operation
def diff(target: str | Capture, *, before: str | date | int | Capture | None = '', after: str | date | int | Capture | None = '', provider: str | Sequence[str] = 'all', format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'text', select: str = '', ignore: str = '', section: str = '', context: int = 3, words: bool = False, max_chars: int = 20000, offset: int = 0, digest: str = '', find: str = '', state: str = '', near: int = 0, dry_run: bool = False, report: str | PathLike[str] | None = '', stamp: bool = False, collection: str | int | None = '', cache: bool = True, timeout: float = 45) -> Diff | SiteDiff: ...
@_operation
def providers(*, check: bool = False) -> Providers: ...
@_operation
def fetch(url: str, *, timeout: float = 30, format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'markdown', find: str = '', regex: bool = False, section: str = '', max_chars: int = 20000, assets: bool = False) -> Fetched: ...
@_operation
def browse(url: str, *, steps: str | Sequence[str] = (), timeout: float = 30, format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'markdown', find: str = '', regex: bool = False, section: str = '', max_chars: int = 20000) -> Browsed: ...
@_operation
def web_search(query: str, *, max: int = 10) -> WebResults: ...
@_operation
def search(query: str, *, site: str = '', type: str = '', date_from: str | date | int | None = '', date_to: str | date | int | None = '', max: int = 10, cursor: str = '') -> SearchResults: ...
@_operation
def list_(*, site: str = '', type: str = '', date_from: str | date | int | None = '', date_to: str | date | int | None = '', max: int = 50, cursor: str = '') -> Entries: ...
@_operation
def read(id: str, *, max_entries: int = 50, format: Literal['text', 'markdown', 'article', 'links', 'raw'] = 'markdown', find: str = '', regex: bool = False, section: str = '', max_chars: int = 20000, offset: int = 0) -> Read: ...
@_operation
def rebuild() -> Rebuilt: ...
@_operation
def save(url: str) -> Saved: ...
@_operation
def links(files: str | PathLike[str] | Sequence[str | PathLike[str]], *, at: str | date | int | None = '', fix: bool = False, patch: bool = False, keep_original: bool = False, drift: bool = False, provider: str | Sequence[str] = 'all', collection: str | int | None = '', cache: bool = True, timeout: float = 30) -> LinkReport: ...
@_operation
def watch(urls: str | Sequence[str] = (), *, file: str | PathLike[str] | None = '', select: str = '', ignore: str = '', feed: str | PathLike[str] | None = '', notify: bool = False, browser: bool = False, verbose: bool = False, timeout: float = 30) -> Watched: ...
@_operation
def pull(targets: str | Capture | Sequence[str | Capture] = (), *, file: str | PathLike[str] | None = '', provider: str | Sequence[str] = 'all', from_: str | date | int | None = '', to: str | date | int | None = '', per: Literal['capture', 'change', 'day', 'month', 'year', 'url'] = 'change', status: str | int | Sequence[str | int] | None = '', type: str = '', collection: str | int | None = '', cache: bool = True, dry_run: bool = False, out: str | PathLike[str] | None = '', cluster: str = '', index: str | PathLike[str] | None = '', language: str | Sequence[str] = '', warcs: str | PathLike[str] | None = '') -> Pulled: ...
@_operation
def restore(site: str, folder: str | PathLike[str], *, timestamp: str | date | int | None = '', at: str | date | int | None = '', provider: str | Sequence[str] = 'all', collection: str | int | None = '', cache: bool = True, dry_run: bool = False) -> Restored: ...
@_operation
def import_(paths: str | PathLike[str] | Sequence[str | PathLike[str]], *, out: str | PathLike[str] | None = '', cluster: str = '') -> Imported: ...
@_operation
def export(out: str | PathLike[str], ids: str | Sequence[str] = (), *, site: str = '', from_: str | date | int | None = '', to: str | date | int | None = '', query: str = '', stamp: bool = False) -> Exported: ...
@_operation
def verify(path: str | PathLike[str] | None = '') -> Verified: ...
@_operation
def forget(target: str = '', *, damaged: bool = False, yes: bool = False) -> Forgotten: ...
@_operation
def stream(target: str | Capture, *, provider: str | Sequence[str] = 'all', from_: str | date | int | None = '', to: str | date | int | None = '', per: Literal['capture', 'change', 'day', 'month', 'year', 'url'] = 'capture', state: Literal['any', 'gone', 'error', 'redirects', 'alive'] = 'any', status: str | int | Sequence[str | int] | None = '', type: str = '', collection: str | int | None = '', cache: bool = True) -> Listing: ...
