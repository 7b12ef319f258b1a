"""Write tools.json from the operation table: `python extensions/generate.py`."""

import json
from pathlib import Path

from pastweb.operations import table

TOOL_LIST = Path(__file__).with_name("tools.json")
COMMANDS = ("snapshots", "content", "diff", "providers", "history", "search")
RENAMED = {"archives_snapshots": "archives"}
# Its answers continue with archive_read, which these hosts are not given.
HINTS = {"archive_search": " To open a result, give its id to archives_content as target."}


def tool_list() -> str:
    tools = [
        {
            "tool": (tool := str(operation.traits.tool)),
            "name": RENAMED.get(tool, tool),
            "label": f"pastweb {operation.command}",
            "description": operation.description + HINTS.get(tool, ""),
            "promptSnippet": table.summary(operation.command),
            "approval": "read" if operation.traits.read_only else "write",
            "parameters": operation.schema(),
        }
        for operation in map(table.load, COMMANDS)
    ]
    return json.dumps(tools, indent=2) + "\n"


if __name__ == "__main__":
    TOOL_LIST.write_text(tool_list(), encoding="utf-8", newline="\n")
