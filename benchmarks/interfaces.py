"""Each operation through the library, MCP and the command line, on a small and a large page."""

import subprocess
from functools import partial

from rig import COMMAND, fact, interleaved, seconds, timed
from servers import SIZES, URL

from pastweb.operations import table


def _by_command(command, arguments):
    (_, subject), *rest = arguments.items()
    flags = [f"--{name}={value}" for name, value in rest]
    subprocess.run([COMMAND, command, subject, *flags], stdout=subprocess.DEVNULL, check=True)


def interfaces(rig):
    server = rig.serve("small_and_large")
    archive, client = rig.archive(), rig.mcp()
    calls = {}
    for size in SIZES:
        page = {"target": f"{URL}/{size}", "cache": False}
        calls[size] = {
            "snapshots": page,
            "content": page | {"timestamp": "2016"},
            "diff": page | {"before": "2012"},
            "history": page | {"find": "a fee of 8"},
            "history without `find`": page,
            "fetch": {"url": f"{server}/{size}"},
            "read": {"id": archive.fetch(f"{server}/{size}").id},
            "search": {"query": "harbour", "site": f"{URL}/{size}"},
        }
    for name in calls["small"]:
        command, _, variant = name.partition(" ")
        for size, size_bytes in SIZES.items():
            arguments = calls[size][name]
            ways = (
                partial(getattr(archive, command), **arguments),
                partial(client.call, table.load(command).traits.tool, **arguments),
                partial(_by_command, command, arguments),
            )
            figures = interleaved(3, *(lambda _, way=way: timed(way) for way in ways))
            work = (
                f"`{command}` {variant}".strip() + f", {size_bytes // 1_000:,} KB page: library, MCP, command"
            )
            yield fact(work, ", ".join(map(seconds, figures)))
