"""The files in which `watch` records what it has told, one for each page. They go when it is forgotten."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

FOLDER = ".watch"

_NAME = re.compile(r'https?://[^\s"]+|e-[0-9a-f]{16}')


def naming(folder: Path, covers: Callable[[str], bool], ids: Collection[str]) -> list[Path]:
    """Those that hold such an address or entry id. They are read as text, since one may be half written."""
    return [
        path
        for path in (folder / FOLDER).glob("*.json*")
        if any(name in ids or covers(name) for name in _NAME.findall(path.read_text("utf-8", "replace")))
    ]
