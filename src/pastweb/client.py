"""The library: `AsyncArchive`, and `Archive`, which runs its methods on a background loop."""

import asyncio
import functools
import inspect
from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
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
from pastweb.operations.declare import Operation
from pastweb.operations.page import Page, get_page
from pastweb.operations.result import Result
from pastweb.operations.several import Results
from pastweb.operations.snapshots import Listing, all_snapshots, snapshots, stream_snapshots
from pastweb.progress import Progress

if TYPE_CHECKING:
    from pastweb.providers.base import Provider

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R", bound=Result, covariant=True)
T = TypeVar("T")
Targets = list[str] | list[Capture] | tuple[str | Capture, ...]
When = str | date | int | None


class _AsyncSeveral(Protocol[P, R]):
    """A method that also takes a list of targets. `Q` is all its parameters but the target."""

    @overload
    async def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    async def __call__(
        self: "_AsyncSeveral[Concatenate[Any, Q], R]", targets: Targets, /, *args: Q.args, **kwargs: Q.kwargs
    ) -> Results[R]: ...


class _BlockingSeveral(Protocol[P, R]):
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(
        self: "_BlockingSeveral[Concatenate[Any, Q], R]",
        targets: Targets,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> Results[R]: ...


class _EveryRow(Operation[..., Listing]):
    """`snapshots` with `limit=0`, which tools do not take."""

    async def run(self, ctx: Context, given: Mapping[str, object], *, as_tool: bool = False) -> Listing:
        return await all_snapshots(ctx, dict(given))


async def _run(ctx: Context, operation: Operation[..., Result], given: dict[str, object]) -> Result:
    if operation is snapshots and given.get("limit") == 0:
        operation, given = _EveryRow(snapshots.function, snapshots.traits), given | {"limit": None}
    return await operation.suited_to(given).run(ctx, given)


def _signature(operation: Operation[..., Result]) -> inspect.Signature:
    signature = signatures.signature_of(operation)
    itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    return signature.replace(parameters=[itself, *signature.parameters.values()])


def _method(operation: Operation[P, R]) -> Callable[Concatenate["AsyncArchive", P], Coroutine[Any, Any, R]]:
    async def method(self: "AsyncArchive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return cast(R, await _run(self._context, operation, operation.bind(args, kwargs)))

    vars(method)["__signature__"] = _signature(operation)
    return functools.update_wrapper(method, operation.function, ("__name__", "__qualname__", "__doc__"), ())


def _for_several(operation: Operation[P, R]) -> _AsyncSeveral[P, R]:
    return cast("_AsyncSeveral[P, R]", _method(operation))


def _stream(
    operation: Operation[P, Listing],
) -> Callable[Concatenate["AsyncArchive", P], AsyncGenerator[Listing]]:
    def stream(self: "AsyncArchive", /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[Listing]:
        """Every row of `snapshots`, in parts. The last part has no rows, and says who failed."""
        return stream_snapshots(self._context, operation.bind(args, kwargs))

    vars(stream)["__signature__"] = _signature(operation).replace(return_annotation=AsyncGenerator[Listing])
    return stream


def _kept_texts(ctx: Context, site: str, date_from: When, date_to: When) -> Iterator[KeptText]:
    from pastweb.store.lookups import Selection

    window = times.parse_window(str(date_from or ""), str(date_to or ""), ("date_from", "date_to"))
    return ctx.store.texts(Selection(site=parse_site(site) if site else None, window=window))


class AsyncArchive:
    """Use it as `async with`, within one event loop."""

    def __init__(
        self,
        config: Config | None = None,
        *,
        providers: Iterable["Provider"] = (),
        progress: Progress | None = None,
    ) -> None:
        """With no config the user's own is loaded. Providers passed in join `all`."""
        self._context = Context(config or load_config(), providers, progress)

    history = _for_several(signatures.history)
    snapshots = _for_several(signatures.snapshots)
    content = _for_several(signatures.content)
    view = _method(signatures.view)
    diff = _for_several(signatures.diff)
    providers = _method(signatures.providers)
    fetch = _for_several(signatures.fetch)
    browse = _method(signatures.browse)
    web_search = _method(signatures.web_search)
    search = _method(signatures.search)
    list = _method(signatures.list_)
    read = _method(signatures.read)
    rebuild = _method(signatures.rebuild)
    save = _method(signatures.save)
    links = _method(signatures.links)
    watch = _method(signatures.watch)
    pull = _method(signatures.pull)
    restore = _method(signatures.restore)
    import_ = _method(signatures.import_)
    export = _method(signatures.export)
    verify = _method(signatures.verify)
    forget = _method(signatures.forget)
    stream = _stream(signatures.stream)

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
        texts = await asyncio.to_thread(_kept_texts, self._context, site, date_from, date_to)
        while text := await asyncio.to_thread(next, texts, None):
            yield text

    async def close(self) -> None:
        await self._context.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _blocking(
    method: Callable[Concatenate[AsyncArchive, P], Awaitable[T]],
) -> Callable[Concatenate["Archive", P], T]:
    @functools.wraps(method)
    def blocking(self: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return background.run(method(self._async, *args, **kwargs))

    return blocking


def _blocking_several(method: _AsyncSeveral[P, R]) -> _BlockingSeveral[P, R]:
    return cast("_BlockingSeveral[P, R]", _blocking(cast(Any, method)))


def _blocking_stream(
    method: Callable[Concatenate[AsyncArchive, P], AsyncGenerator[Listing]],
) -> Callable[Concatenate["Archive", P], Generator[Listing]]:
    @functools.wraps(method)
    def stream(self: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> Generator[Listing]:
        parts = method(self._async, *args, **kwargs)
        try:
            while part := background.run(anext(parts, None)):
                yield part
        finally:
            with suppress(RuntimeError):  # after Ctrl-C it is already being closed
                background.run(parts.aclose())

    vars(stream)["__signature__"] = inspect.signature(method).replace(return_annotation=Generator[Listing])
    return stream


class Archive:
    """Safe to share between threads, and to use where a loop is already running, as in Jupyter."""

    def __init__(
        self,
        config: Config | None = None,
        *,
        providers: Iterable["Provider"] = (),
        progress: Progress | None = None,
    ) -> None:
        """With no config the user's own is loaded. Providers passed in join `all`."""
        self._async = AsyncArchive(config, providers=providers, progress=progress)
        self._context = self._async._context
        background.close_with(self, self._async.close)

    history = _blocking_several(AsyncArchive.history)
    snapshots = _blocking_several(AsyncArchive.snapshots)
    content = _blocking_several(AsyncArchive.content)
    view = _blocking(AsyncArchive.view)
    diff = _blocking_several(AsyncArchive.diff)
    providers = _blocking(AsyncArchive.providers)
    fetch = _blocking_several(AsyncArchive.fetch)
    browse = _blocking(AsyncArchive.browse)
    web_search = _blocking(AsyncArchive.web_search)
    search = _blocking(AsyncArchive.search)
    list = _blocking(AsyncArchive.list)
    read = _blocking(AsyncArchive.read)
    rebuild = _blocking(AsyncArchive.rebuild)
    save = _blocking(AsyncArchive.save)
    links = _blocking(AsyncArchive.links)
    watch = _blocking(AsyncArchive.watch)
    pull = _blocking(AsyncArchive.pull)
    restore = _blocking(AsyncArchive.restore)
    import_ = _blocking(AsyncArchive.import_)
    export = _blocking(AsyncArchive.export)
    verify = _blocking(AsyncArchive.verify)
    forget = _blocking(AsyncArchive.forget)
    stream = _blocking_stream(AsyncArchive.stream)
    get = _blocking(AsyncArchive.get)
    close = _blocking(AsyncArchive.close)

    def pages(self, site: str = "", *, date_from: When = None, date_to: When = None) -> Iterator[KeptText]:
        """Each distinct text in the local archive, newest first."""
        return _kept_texts(self._context, site, date_from, date_to)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
