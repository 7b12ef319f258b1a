"""The one loop over archived redirects, and over an archive's pointers from one capture to another."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from pastweb.model.document import MAX_REDIRECTS

T = TypeVar("T")


class Chain(NamedTuple, Generic[T]):
    hops: list[T]
    """The start, and all that it led to, each once."""
    fault: Literal["loop", "too long"] | None = None


async def follow(
    start: T,
    step: Callable[[Sequence[T]], Awaitable[T | None]],
    identity: Callable[[T], object] = lambda hop: hop,
) -> Chain[T]:
    """`step` takes the hops so far, and gives the one that the last of them leads to, if any."""
    hops = [start]
    while (following := await step(hops)) is not None:
        if identity(following) in map(identity, hops):
            return Chain(hops, "loop")
        if len(hops) > MAX_REDIRECTS:
            return Chain(hops, "too long")
        hops.append(following)
    return Chain(hops)
