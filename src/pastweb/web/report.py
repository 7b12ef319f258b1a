"""`/api/report`: the folder that `--report` writes, as a zip file."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from starlette.responses import Response

from pastweb.context import Context
from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.operations import table


async def report(ctx: Context, given: dict[str, object]) -> Response:
    """`of` names the operation, and the rest are its tool's arguments."""
    if (command := str(given.pop("of", ""))) not in ("history", "diff"):
        raise InvalidArgument.expected("of", "history or diff", command)
    operation, name = table.load(command), f"pastweb-{command}-{times.stamp(times.now())}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = str(Path(scratch, name))
        await operation.run(ctx, operation.for_tool(given)[0] | {"report": folder})
        zipped = await asyncio.to_thread(shutil.make_archive, folder, "zip", scratch, name)
        body = await asyncio.to_thread(Path(zipped).read_bytes)
    return Response(
        body, 200, {"Content-Disposition": f'attachment; filename="{name}.zip"'}, "application/zip"
    )
