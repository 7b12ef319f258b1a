from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.operations.declare import Result, operation

if TYPE_CHECKING:
    from pastweb.operations.context import Context


@operation(read_only=False)
async def pull(ctx: "Context", targets: Annotated[str, Meta(description="")]) -> Result:
    """Not written yet."""
    raise NotImplementedError
