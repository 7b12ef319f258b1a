"""What every provider must do, tried through `Archive` against a server of yours on loopback."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pastweb.client import Archive
from pastweb.config import Config
from pastweb.errors import NoAnswer, PastwebError, Reason
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.operations.content import Content
from pastweb.providers.base import Provider
from pastweb.testing.loopback import Answer, LoopbackServer

_FAULTS = {
    "HTTP 500": Answer("Internal Server Error", 500),
    "HTTP 403": Answer("Forbidden", 403),
    "HTTP 429": Answer("Slow down", 429, {"Retry-After": "90"}),
    "a bot check": Answer("<!doctype html><h1>Confirm you are a person</h1>"),
    "junk": Answer(b"\x00\xff{[<not what was asked for\n", headers={}),
    "a dropped connection": Answer(status=0),
}


class Sample(NamedTuple):
    """A capture that the server holds."""

    url: str
    time: str
    """To the second: `2019-03-01T12:00:00Z`."""
    words: str
    """Text that is in this capture and in no other."""
    snapshot: str = ""
    """Its snapshot URL. Only a provider with no listing needs to be told."""


def check_provider(
    provider: Provider | tuple[str, Mapping[str, Any]],
    server: LoopbackServer,
    samples: Sequence[Sample],
    *,
    collection: str = "",
) -> None:
    """Raises an AssertionError that names each promise broken.

    `provider` is an object, or the name and table of a row, that sends all its requests to `server`.
    `samples` are all of one URL's captures: two or more, oldest first.
    """
    if len(samples) < 2 or len({sample.url for sample in samples}) != 1:
        raise ValueError("samples: expected two or more captures of one URL")
    suite = _Suite(provider, server, samples, collection)
    broken = []
    for promise in suite.promises():
        try:
            promise()
        except (AssertionError, PastwebError) as error:
            broken.append(f"{promise.__name__.replace('_', ' ')}: {error}")
    _expect(not broken, "\n".join([f"{suite.name} breaks {len(broken)} promise(s):", *broken]))


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _times(captures: Sequence[Capture]) -> list[str]:
    return [times.iso(capture.time) for capture in captures]


class _Suite:
    def __init__(
        self,
        provider: Provider | tuple[str, Mapping[str, Any]],
        server: LoopbackServer,
        samples: Sequence[Sample],
        collection: str,
    ) -> None:
        if isinstance(provider, Provider):
            self.name, self._objects, self._rows = provider.name, [provider], {}
        else:
            self.name, self._objects, self._rows = provider[0], [], {provider[0]: dict(provider[1])}
        self._server, self._samples, self._url = server, samples, samples[0].url
        self._asked: dict[str, Any] = {"provider": self.name, "collection": collection}
        self._times = [sample.time for sample in samples]
        self._lists = not all(sample.snapshot for sample in samples)
        with self._new_user() as archive:
            states = archive.providers().providers
        self._reads = next(state.reads_bodies for state in states if state.name == self.name)
        self._fault: Answer | None = None
        server.handle(lambda seen: self._fault)

    def promises(self) -> Iterator[Callable[[], None]]:
        if self._lists:
            yield self.lists_in_either_order
            yield self.pages_without_skipping_or_repeating
            yield self.keeps_to_the_dates_asked
            yield self.lists_nothing_of_other_pages
            yield self.lists_a_wildcard_or_says_that_it_cannot
            yield self.never_lists_a_failure_as_empty
        if self._lists and self._reads:
            yield self.reads_the_capture_for_a_time
        if self._reads:
            yield self.takes_its_snapshot_urls_back
            yield self.requests_a_capture_once
            yield self.never_reads_a_failure_as_the_page
        yield self.sends_nothing_during_a_pause

    def lists_in_either_order(self) -> None:
        for order, expected in (("oldest", self._times), ("newest", self._times[::-1])):
            with self._new_user() as archive:
                listed = _times(self._list(archive, order=order))
            _expect(listed == expected, f"{order} first gave {listed}")

    def pages_without_skipping_or_repeating(self) -> None:
        listed: list[Capture] = []
        call: dict[str, Any] | None = {"target": self._url, "limit": 1, **self._asked}
        while call and len(listed) <= len(self._samples):
            with self._new_user() as archive:
                page = archive.snapshots(**call)
            listed, call = listed + page.captures, page.next
        _expect(_times(listed) == self._times[::-1], f"its pages gave {_times(listed)}")

    def keeps_to_the_dates_asked(self) -> None:
        with self._new_user() as archive:
            for time in self._times:
                listed = _times(self._list(archive, from_=time, to=time))
                _expect(listed == [time], f"{time}..{time} gave {listed}")

    def lists_nothing_of_other_pages(self) -> None:
        # An aggregator cannot tell none from failure, and may say so.
        with self._new_user() as archive, suppress(NoAnswer):
            listed = archive.snapshots(f"{urls.origin(self._url)}/never?a=b&c", **self._asked).captures
            _expect(not listed, f"a page that it does not hold gave {_times(listed)}")

    def lists_a_wildcard_or_says_that_it_cannot(self) -> None:
        try:
            with self._new_user() as archive:
                parts = archive.stream(f"{urls.origin(self._url)}/*", **self._asked)
                listed = [capture for part in parts for capture in part.captures]
        except NoAnswer as error:
            _expect(any(failure.reason == Reason.UNSUPPORTED for failure in error.failures), str(error))
            return
        places = [(capture.key, capture.stamp) for capture in listed]
        _expect(places == sorted(places), "its rows are not by key and then stamp")
        _expect(set(self._times) <= set(_times(listed)), f"it gave only {_times(listed)}")

    def never_lists_a_failure_as_empty(self) -> None:
        for name, fault in _FAULTS.items():
            with self._new_user() as archive:
                self._expect_failure(name, fault, lambda: self._list(archive))
                if fault.status not in (0, 429):
                    with suppress(NoAnswer):  # it may be leaving the host alone
                        _expect(_times(self._list(archive)) == self._times[::-1], f"{name} was cached")

    def reads_the_capture_for_a_time(self) -> None:
        # The moment before a capture belongs to the one before it, though the later one is nearer.
        starts = [times.parse_period(time, "time").start for time in self._times]
        eves = [times.iso(start - timedelta(seconds=1)) for start in starts]
        first, *_ = samples = self._samples
        for time, sample in [
            *zip(self._times, samples, strict=True),
            *zip(eves, [first, *samples], strict=False),
            ("", samples[-1]),
        ]:
            with self._new_user() as archive:
                self._expect_read(archive.content(self._url, timestamp=time, **self._asked), sample)

    def takes_its_snapshot_urls_back(self) -> None:
        snapshots = self._snapshots()
        _expect(len(set(snapshots)) == len(snapshots), "two captures have one snapshot URL")
        for snapshot, sample in zip(snapshots, self._samples, strict=True):
            with self._new_user() as archive:
                self._expect_read(archive.content(snapshot), sample)

    def requests_a_capture_once(self) -> None:
        snapshot = self._snapshots()[0]
        with self._new_user() as archive:
            start = archive.content(snapshot, max_chars=1)
            before = len(self._server.requests)
            rest = archive.content(**start.next or {"target": snapshot})
            self._expect_read(archive.content(snapshot), self._samples[0])
        _expect(rest.served.capture.snapshot == start.served.capture.snapshot, "it continued with another")
        _expect(
            len(self._server.requests) == before, f"it asked again for {self._server.requests[-1].target}"
        )

    def never_reads_a_failure_as_the_page(self) -> None:
        snapshot = self._snapshots()[0]
        for name, fault in _FAULTS.items():
            with self._new_user() as archive:
                if self._lists:
                    self._list(archive)
                self._expect_failure(name, fault, lambda: archive.content(snapshot))
                _expect(not archive.list().entries, f"{name} was kept as the page")

    def sends_nothing_during_a_pause(self) -> None:
        snapshot = self._snapshots()[0]
        with self._new_user() as archive:
            ask = (lambda: self._list(archive)) if self._lists else lambda: archive.content(snapshot)
            self._expect_failure("HTTP 429", _FAULTS["HTTP 429"], ask)
            before = len(self._server.requests)
            self._expect_failure("a pause", None, ask)
        _expect(len(self._server.requests) == before, "it sent a request after a 429")

    @contextmanager
    def _new_user(self) -> Iterator[Archive]:
        """A client with nothing cached or kept."""
        with tempfile.TemporaryDirectory() as folder:
            config = Config(
                archive_dir=Path(folder, "archive"),
                cache_dir=Path(folder, "cache"),
                all=(self.name,),
                retries=0,
                providers=self._rows,
            )
            with Archive(config, providers=self._objects) as archive:
                yield archive

    def _list(self, archive: Archive, **arguments: Any) -> list[Capture]:
        listing = archive.snapshots(self._url, limit=100, **self._asked, **arguments)
        _expect(not listing.failures, listing.text())
        return listing.captures

    def _snapshots(self) -> list[str]:
        if not self._lists:
            return [sample.snapshot for sample in self._samples]
        with self._new_user() as archive:
            listed = self._list(archive, order="oldest")
        _expect(_times(listed) == self._times, f"it lists {_times(listed)}")
        return [capture.snapshot for capture in listed]

    def _expect_read(self, content: Content, sample: Sample) -> None:
        capture = content.served.capture
        is_right = times.iso(capture.time) == sample.time and urls.surt(capture.url) == urls.surt(sample.url)
        _expect(is_right, f"in place of {sample.time} it gave {capture.url} at {times.iso(capture.time)}")
        _expect(sample.words in content.text(), f"{sample.time} came without {sample.words!r}")

    def _expect_failure(self, name: str, fault: Answer | None, ask: Callable[[], object]) -> None:
        self._fault = fault
        try:
            ask()
        except NoAnswer:
            return
        finally:
            self._fault = None
        raise AssertionError(f"{name} passed for an answer")
