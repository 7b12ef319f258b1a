"""How many of a site's pages are in each state, and in which folders the gone ones were."""

from collections import Counter

from pastweb.model.target import Target
from pastweb.query.grouping import Group, State

_MAX_FOLDERS = 5_000


class Tally:
    def __init__(self, target: Target) -> None:
        self.states: Counter[State] = Counter()
        self._depth = target.url.count("/") - 2
        self._has_hosts = target.scope == "domain"
        self._pages: Counter[str] = Counter()
        self._gone: Counter[str] = Counter()
        self._last_folder = ""

    def add(self, group: Group) -> None:
        self.states[group.state] += 1
        host, *parts = group.capture.url.partition("://")[2].partition("?")[0].split("/")
        start = host.removeprefix("www.") if self._has_hosts else ""
        folder = "/".join([start, *parts[: self._depth], ""]) if len(parts) > self._depth else ""
        if folder != self._last_folder and len(self._pages) > _MAX_FOLDERS:
            self._forget_least()
        self._last_folder = folder
        if folder:
            self._pages[folder] += 1
            self._gone[folder] += group.state == "gone"

    def gone_by_folder(self, at_most: int) -> list[tuple[str, int, int]]:
        """The folders that lost most, each with its gone pages and all its pages."""
        return [(name, gone, self._pages[name]) for name, gone in self._gone.most_common(at_most) if gone]

    def _forget_least(self) -> None:
        """Pages come by URL, so a folder that has been left is whole, and will lose no more."""
        self._gone = Counter(dict(self._gone.most_common(_MAX_FOLDERS // 2)))
        self._pages = Counter({name: self._pages[name] for name in self._gone})
