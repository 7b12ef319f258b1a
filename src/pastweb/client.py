"""The library: `AsyncArchive`, and `Archive`, which runs the same code on a background loop."""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, Self, TypeVar, cast, overload

from pastweb.background import background
from pastweb.config import Config, load_config
from pastweb.context import Context
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.entry import KeptText
from pastweb.model.target import parse_site
from pastweb.operations import signatures
from pastweb.operations.arguments import DEFAULT_TIMEOUT_S
from pastweb.operations.declare import Operation, Result
from pastweb.operations.page import Page, get_page
from pastweb.operations.several import Results
from pastweb.operations.snapshots import Listing, all_snapshots, stream_snapshots
from pastweb.progress import Progress

if TYPE_CHECKING:
    from pastweb.providers.base import Provider

P = ParamSpec("P")
R = TypeVar("R", bound=Result)
F = TypeVar("F", bound=Callable[..., object])
Found = TypeVar("Found", bound=Result, covariant=True)
Targets = list[str] | list[Capture] | tuple[str | Capture, ...]
When = str | date | int | None


async def _run(ctx: Context, operation: Operation[..., R], given: dict[str, object]) -> R:
    suited = operation.suited_to(given)
    if suited is operation and operation.command == "snapshots" and given.get("limit") == 0:
        return cast(R, await all_snapshots(ctx, given))
    return cast(R, await suited.run(ctx, given))


def _declared(method: F, operation: Operation[..., Result], returns: object = None) -> F:
    """Give a method the name, the words and the signature that `help` and `inspect` should show."""
    signature = signatures.signature_of(operation)
    itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = signature.replace(
        parameters=[itself, *signature.parameters.values()],
        return_annotation=returns or signature.return_annotation,
    )
    if not returns:
        functools.update_wrapper(method, operation.function, ("__name__", "__qualname__", "__doc__"), ())
    return method


def _async(operation: Operation[P, R]) -> Callable[Concatenate["AsyncArchive", P], Coroutine[Any, Any, R]]:
    async def method(self: "AsyncArchive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await _run(self._context, operation, operation.bind(args, kwargs))

    return _declared(method, operation)


def _blocking(operation: Operation[P, R]) -> Callable[Concatenate["Archive", P], R]:
    def method(self: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return background.run(_run(self._context, operation, operation.bind(args, kwargs)))

    return _declared(method, operation)


class _AsyncSeveral(Protocol[P, Found]):
    @overload
    async def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Found: ...
    @overload
    async def __call__(self, targets: Targets, /, **options: object) -> Results[Found]: ...


class _BlockingSeveral(Protocol[P, Found]):
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Found: ...
    @overload
    def __call__(self, targets: Targets, /, **options: object) -> Results[Found]: ...


def _async_several(operation: Operation[P, R]) -> _AsyncSeveral[P, R]:
    return cast("_AsyncSeveral[P, R]", _async(operation))


def _blocking_several(operation: Operation[P, R]) -> _BlockingSeveral[P, R]:
    return cast("_BlockingSeveral[P, R]", _blocking(operation))


def _async_stream(
    operation: Operation[P, Listing],
) -> Callable[Concatenate["AsyncArchive", P], AsyncGenerator[Listing]]:
    def stream(self: "AsyncArchive", /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[Listing]:
        """Every row of `snapshots`, in parts. The last part has no rows, and says who failed."""
        return stream_snapshots(self._context, operation.bind(args, kwargs))

    return _declared(stream, operation, AsyncGenerator[Listing])


def _blocking_stream(
    operation: Operation[P, Listing],
) -> Callable[Concatenate["Archive", P], Generator[Listing]]:
    def stream(self: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> Generator[Listing]:
        """Every row of `snapshots`, in parts. The last part has no rows, and says who failed."""
        parts = stream_snapshots(self._context, operation.bind(args, kwargs))
        try:
            while part := background.run(anext(parts, None)):
                yield part
        finally:
            with suppress(RuntimeError):  # after Ctrl-C it is already being closed
                background.run(parts.aclose())

    return _declared(stream, operation, Generator[Listing])


class _Client:
    def __init__(
        self,
        config: Config | None = None,
        *,
        providers: Iterable["Provider"] = (),
        progress: Progress | None = None,
    ) -> None:
        """With no config the user's own is loaded. Providers passed in join `all`."""
        self._context = Context(config or load_config(), providers, progress)
        self._opened()

    def _opened(self) -> None:
        pass

    def _pages(self, site: str, date_from: When, date_to: When) -> Iterator[KeptText]:
        from pastweb.store.lookups import Selection

        window = times.parse_window(str(date_from or ""), str(date_to or ""), ("date_from", "date_to"))
        return self._context.store.texts(Selection(site=parse_site(site) if site else None, window=window))


class AsyncArchive(_Client):
    """Use it as `async with`, within one event loop."""

    history = _async_several(signatures.history)
    snapshots = _async_several(signatures.snapshots)
    content = _async_several(signatures.content)
    view = _async_several(signatures.view)
    diff = _async_several(signatures.diff)
    providers = _async(signatures.providers)
    fetch = _async_several(signatures.fetch)
    browse = _async(signatures.browse)
    web_search = _async(signatures.web_search)
    search = _async(signatures.search)
    list = _async(signatures.list_)
    read = _async(signatures.read)
    rebuild = _async(signatures.rebuild)
    save = _async(signatures.save)
    links = _async(signatures.links)
    watch = _async(signatures.watch)
    pull = _async(signatures.pull)
    restore = _async(signatures.restore)
    import_ = _async(signatures.import_)
    export = _async(signatures.export)
    verify = _async(signatures.verify)
    forget = _async(signatures.forget)
    stream = _async_stream(signatures.stream)

    async def get(
        self,
        url: str | Capture,
        at: When = None,
        *,
        provider: str | Sequence[str] = "all",
        collection: str | int = "",
        cache: bool = True,
        timeout: float = DEFAULT_TIMEOUT_S,
    ) -> Page:
        """A whole page as it was at a time, with its bytes and headers: the capture that `content` reads."""
        return await get_page(
            self._context, url, at=at, provider=provider, collection=collection, cache=cache, timeout=timeout
        )

    async def pages(
        self, site: str = "", *, date_from: When = None, date_to: When = None
    ) -> AsyncGenerator[KeptText]:
        """Each distinct text in the local archive, newest first."""
        texts = await asyncio.to_thread(self._pages, site, date_from, date_to)
        while text := await asyncio.to_thread(next, texts, None):
            yield text

    async def close(self) -> None:
        await self._context.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Archive(_Client):
    """Safe to share between threads, and to use where a loop is already running, as in Jupyter."""

    def _opened(self) -> None:
        background.close_with(self, self._context.close)

    history = _blocking_several(signatures.history)
    snapshots = _blocking_several(signatures.snapshots)
    content = _blocking_several(signatures.content)
    view = _blocking_several(signatures.view)
    diff = _blocking_several(signatures.diff)
    providers = _blocking(signatures.providers)
    fetch = _blocking_several(signatures.fetch)
    browse = _blocking(signatures.browse)
    web_search = _blocking(signatures.web_search)
    search = _blocking(signatures.search)
    list = _blocking(signatures.list_)
    read = _blocking(signatures.read)
    rebuild = _blocking(signatures.rebuild)
    save = _blocking(signatures.save)
    links = _blocking(signatures.links)
    watch = _blocking(signatures.watch)
    pull = _blocking(signatures.pull)
    restore = _blocking(signatures.restore)
    import_ = _blocking(signatures.import_)
    export = _blocking(signatures.export)
    verify = _blocking(signatures.verify)
    forget = _blocking(signatures.forget)
    stream = _blocking_stream(signatures.stream)

    def get(
        self,
        url: str | Capture,
        at: When = None,
        *,
        provider: str | Sequence[str] = "all",
        collection: str | int = "",
        cache: bool = True,
        timeout: float = DEFAULT_TIMEOUT_S,
    ) -> Page:
        """A whole page as it was at a time, with its bytes and headers: the capture that `content` reads."""
        return background.run(
            get_page(
                self._context,
                url,
                at=at,
                provider=provider,
                collection=collection,
                cache=cache,
                timeout=timeout,
            )
        )

    def pages(self, site: str = "", *, date_from: When = None, date_to: When = None) -> Iterator[KeptText]:
        """Each distinct text in the local archive, newest first."""
        return self._pages(site, date_from, date_to)

    def close(self) -> None:
        background.run(self._context.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
