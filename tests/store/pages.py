"""Documents for the store to keep."""

import json
from datetime import UTC, datetime

from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.model.target import parse_target

MAX_BYTES = 25_000_000
HTML = (("Content-Type", "text/html; charset=utf-8"),)


def day(number):
    return datetime(2024, 3, number, 12, 0, 0, 123_456, tzinfo=UTC)


def capture(url, time, provider="local", status=200, **fields):
    stamp = times.stamp(time)
    snapshot = "" if provider == "local" else f"https://{provider}.test/{stamp}/{url}"
    return Capture(provider, url, time, stamp, urls.surt(url), snapshot, status, **fields)


def page(url, text, time=None, *, provider="local", status=200, headers=HTML, title="A page", **fields):
    body = text if isinstance(text, bytes) else f"<title>{title}</title><p>{text}</p>".encode()
    return Document(capture(url, time or times.now(), provider, status), headers, body, body, **fields)


def rows(store, target, **query):
    return store.captures(Query(parse_target(target), **query), None, 100_000)


def lines(folder):
    texts = [path.read_text("utf-8") for path in sorted(folder.glob("*.jsonl"))]
    return [json.loads(line) for text in texts for line in text.split("\n") if line]


def foreign_line(source, content, timestamp="2026-01-01T10:00:00.5+00:00"):
    entry = {"type": "fetch", "source": source, "title": "", "content": content, "timestamp": timestamp}
    return json.dumps(entry | {"content_hash": "0"}).encode() + b"\n"
