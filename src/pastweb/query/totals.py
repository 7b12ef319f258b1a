"""How many of a site's pages are in each state, and in which folders the gone ones were."""

from collections import Counter

from msgspec import Struct

from pastweb.model.target import Target

_NAMED = 10
_MAX_FOLDERS = 5_000
_MAX_DEPTH = 4


class FolderTotals(Struct, frozen=True):
    path: str
    gone: int
    pages: int


class Totals(Struct, frozen=True, kw_only=True):
    pages: int
    gone: int = 0
    error: int = 0
    redirects: int = 0
    alive: int = 0
    unknown: int = 0
    is_final: bool
    """False for totals so far, as an archive has not given all its rows."""
    folders: list[FolderTotals]
    """Those that lost most pages."""


class Tally:
    """Pages must be added in the order of their URLs."""

    def __init__(self, target: Target) -> None:
        self.states: Counter[str] = Counter()
        self._depth = target.url.count("/") - 2
        self._has_hosts = target.scope == "domain"
        self._pages: Counter[tuple[str, ...]] = Counter()
        self._gone: Counter[tuple[str, ...]] = Counter()

    def add(self, url: str, state: str) -> None:
        self.states[state] += 1
        host, *parts = url.partition("://")[2].partition("?")[0].split("/")
        if len(parts) <= self._depth:
            return
        top = "/".join([host.removeprefix("www.") if self._has_hosts else "", *parts[: self._depth]])
        names = (top, *parts[self._depth : -1][:_MAX_DEPTH])
        folders = [names[:count] for count in range(1, len(names) + 1)]
        if len(self._pages) > _MAX_FOLDERS:
            # A folder that has been left is whole, and will lose no more.
            kept = [*dict(self._gone.most_common(_MAX_FOLDERS // 2)), *folders]
            self._gone, self._pages = (
                Counter({name: counts[name] for name in kept}) for counts in (self._gone, self._pages)
            )
        for folder in folders:
            self._pages[folder] += 1
            if state == "gone":
                self._gone[folder] += 1

    def totals(self, *, is_final: bool) -> Totals:
        return Totals(pages=self.states.total(), is_final=is_final, folders=self.folders(), **self.states)

    def folders(self) -> list[FolderTotals]:
        """Those that lost most. While there is room, one gives way to those in it that hold its losses."""
        gone, pages = +self._gone, self._pages
        ranked = sorted(gone, key=lambda folder: (-gone[folder], folder))
        named = [folder for folder in ranked if not folder[1:]][:_NAMED]
        for folder in (folder for folder in ranked if folder in named and gone[folder] < pages[folder]):
            inner = [other for other in ranked if other[:-1] == folder and gone[other] > 1]
            inner = inner[: _NAMED + 1 - len(named)]
            if sum(gone[other] for other in inner) >= 0.8 * gone[folder]:
                named = [other for other in ranked if other in inner or (other in named and other != folder)]
        return [FolderTotals("/".join([*folder, ""]), gone[folder], pages[folder]) for folder in named]
