"""`index.fst`, which unified-history-mcp keeps in the folder and trusts where there is one."""

import shutil
import subprocess
from pathlib import Path

from pastweb.errors import StoreError
from pastweb.text import present

_TIMEOUT_S = 600


def exists(folder: Path) -> bool:
    return (folder / "index.fst").exists()


def refresh(folder: Path) -> None:
    if not (program := shutil.which("fst-indexer")):
        raise StoreError("fst-indexer is not on PATH")
    where = str(folder.absolute())
    sources = ["--dir", where, "--pattern", "*.jsonl", "--extractor", "jsonl"]
    command = [program, "build", *sources, "--output", where]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise StoreError(f"fst-indexer did not finish in {_TIMEOUT_S} s") from error
    except OSError as error:
        raise StoreError(f"fst-indexer could not start: {error.strerror}") from error
    if ran.returncode:
        said = present.shorten(ran.stderr.decode(errors="replace").strip(), 200)
        raise StoreError(f"fst-indexer exited with {ran.returncode}: {present.quoted(said)}")
