"""Text out of a PDF or an office document, by a process with limits on its time and memory."""

import hashlib
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.net.cache import ListingCache
from pastweb.text.rendering import cache_dir

_WORKER = Path(__file__).with_name("extract_worker.py")
_MIN_KEPT_CHARS = 20_000  # less is one slice, and quick to extract
_KEPT_FOR_S = 7 * 86_400

_workers = threading.Semaphore(min(os.cpu_count() or 1, 4))


class Extraction(Struct, frozen=True):
    title: str = ""
    pages: int = 0
    fault: str = ""
    """Why nothing could be read."""
    texts: list[str | None] = []
    """Of the pages that were read before the worker ended, for whatever reason. None is a damaged one."""
    is_interrupted: bool = False


def extract(kind: Literal["pdf", "office"], body: bytes, timeout_s: float) -> Extraction:
    """A long text is kept in the cache folder, which `forget` empties, for its next slice."""
    if (folder := cache_dir.get()) is None:
        return _run(kind, body, timeout_s)
    cache = ListingCache(folder, _KEPT_FOR_S)
    key = f"{hashlib.sha256(body).hexdigest()} {hashlib.sha256(_WORKER.read_bytes()).hexdigest()}"
    if (extraction := cache.get(key, Extraction, _KEPT_FOR_S)) is None:
        extraction = _run(kind, body, timeout_s)
        if not extraction.is_interrupted and sum(map(len, filter(None, extraction.texts))) > _MIN_KEPT_CHARS:
            cache.put(key, extraction)
    return extraction


def _run(kind: str, body: bytes, timeout_s: float) -> Extraction:
    # Without -P the modules beside the worker, such as `html`, would hide the standard library's.
    command = [sys.executable, "-P", str(_WORKER), kind, str(timeout_s)]
    try:
        with _workers:
            worker = subprocess.run(command, input=body, capture_output=True, check=False)
    except OSError as error:
        fault = f"needs a process that could not be started ({error.strerror})"
        return Extraction(fault=fault, is_interrupted=True)
    if not (lines := worker.stdout.split(b"\n")[:-1]):
        return Extraction(
            fault="could not be opened within the limits of time and memory", is_interrupted=True
        )
    facts, texts = msgspec.json.decode(lines[0], type=Extraction), list(map(msgspec.json.decode, lines[1:]))
    return replace(facts, texts=texts, is_interrupted=worker.returncode != 0)
