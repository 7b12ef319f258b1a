"""The library: `AsyncArchive`, and `Archive`, which runs the same code on a background loop."""

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from pastweb.background import background
from pastweb.config import Config, load_config
from pastweb.context import Context
from pastweb.operations.browse import browse
from pastweb.operations.content import content
from pastweb.operations.declare import Operation, Result
from pastweb.operations.diff import diff
from pastweb.operations.export import export
from pastweb.operations.fetch import fetch
from pastweb.operations.forget import forget
from pastweb.operations.history import history
from pastweb.operations.import_ import import_
from pastweb.operations.links import links
from pastweb.operations.list import list_
from pastweb.operations.providers import providers
from pastweb.operations.pull import pull
from pastweb.operations.read import read
from pastweb.operations.rebuild import rebuild
from pastweb.operations.save import save
from pastweb.operations.search import search
from pastweb.operations.snapshots import snapshots, stream_snapshots
from pastweb.operations.snapshots_result import Listing
from pastweb.operations.verify import verify
from pastweb.operations.web_search import web_search
from pastweb.progress import Progress

if TYPE_CHECKING:
    from pastweb.providers.base import Provider

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


def _async(operation: Operation[P, R]) -> Callable[Concatenate["AsyncArchive", P], Coroutine[Any, Any, R]]:
    @functools.wraps(operation.function)
    async def method(self: "AsyncArchive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await operation.run(self._context, operation.bind(args, kwargs))

    return method


def _blocking(operation: Operation[P, R]) -> Callable[Concatenate["Archive", P], R]:
    @functools.wraps(operation.function)
    def method(self: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return background.run(operation.run(self._context, operation.bind(args, kwargs)))

    return method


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


class AsyncArchive(_Client):
    """Use it as `async with`, within one event loop."""

    history = _async(history)
    snapshots = _async(snapshots)
    content = _async(content)
    diff = _async(diff)
    providers = _async(providers)
    fetch = _async(fetch)
    browse = _async(browse)
    web_search = _async(web_search)
    search = _async(search)
    list = _async(list_)
    read = _async(read)
    rebuild = _async(rebuild)
    save = _async(save)
    links = _async(links)
    pull = _async(pull)
    import_ = _async(import_)
    export = _async(export)
    verify = _async(verify)
    forget = _async(forget)

    def stream(self, target: str, **arguments: object) -> AsyncGenerator[Listing]:
        """Every row of `snapshots`, in parts. The last part has no rows, and says who failed."""
        return stream_snapshots(self._context, {"target": target, **arguments})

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

    history = _blocking(history)
    snapshots = _blocking(snapshots)
    content = _blocking(content)
    diff = _blocking(diff)
    providers = _blocking(providers)
    fetch = _blocking(fetch)
    browse = _blocking(browse)
    web_search = _blocking(web_search)
    search = _blocking(search)
    list = _blocking(list_)
    read = _blocking(read)
    rebuild = _blocking(rebuild)
    save = _blocking(save)
    links = _blocking(links)
    pull = _blocking(pull)
    import_ = _blocking(import_)
    export = _blocking(export)
    verify = _blocking(verify)
    forget = _blocking(forget)

    def stream(self, target: str, **arguments: object) -> Iterator[Listing]:
        """Every row of `snapshots`, in parts. The last part has no rows, and says who failed."""
        parts = stream_snapshots(self._context, {"target": target, **arguments})
        try:
            while part := background.run(anext(parts, None)):
                yield part
        finally:
            with suppress(RuntimeError):  # after Ctrl-C it is already being closed
                background.run(parts.aclose())

    def close(self) -> None:
        background.run(self._context.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
