"""Each operation through the library, MCP and the command line, on a small and a large page."""

import subprocess
from functools import partial
from itertools import count

from rig import COMMAND, fact, interleaved, seconds, timed
from servers import SIZES, URL

from pastweb.operations import table


def _by_command(command, **arguments):
    (_, subject), *rest = arguments.items()
    flags = [f"--{name}={value}" for name, value in rest]
    subprocess.run([COMMAND, command, subject, *flags], stdout=subprocess.DEVNULL, check=True)


def interfaces(rig):
    server = rig.serve("small_and_large")
    archive, client = rig.archive(), rig.mcp()
    copies = {size: map(f"{URL}/{size}/{{}}".format, count()) for size in SIZES}

    def unread(size):
        return {"target": next(copies[size]), "cache": False}

    calls = {
        "fetch unchanged": lambda size: {"url": f"{server}/{size}"},
        "read": lambda size: {"id": archive.fetch(f"{server}/{size}").id},
        "search": lambda size: {"query": "harbour", "site": f"{server}/{size}"},
        "snapshots": lambda size: {"target": f"{URL}/{size}/0", "cache": False},
        "content": lambda size: unread(size) | {"timestamp": "2016"},
        "diff": lambda size: unread(size) | {"before": "2012"},
        "history with `find`": lambda size: unread(size) | {"find": "a fee of 8"},
        "history": unread,
    }

    def measure(way, call, size, _):
        return timed(way, **call(size))

    for name, call in calls.items():
        command, space, variant = name.partition(" ")
        ways = (
            getattr(archive, command),
            partial(client.call, table.load(command).traits.tool),
            partial(_by_command, command),
        )
        for size, size_bytes in SIZES.items():
            figures = interleaved(3, *(partial(measure, way, call, size) for way in ways))
            work = f"`{command}`{space}{variant}, {size_bytes // 1_000:,} KB page: library, MCP, command"
            yield fact(work, ", ".join(map(seconds, figures)))
