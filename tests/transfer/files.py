"""Other programs' files, and ways to look into an archive."""

import base64
import gzip
import hashlib
import io
import zipfile

from msgspec.structs import replace
from store.pages import MAX_BYTES, capture, day, page

from pastweb.store.lookups import Selection
from pastweb.store.store import Store

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))


def sha1(payload):
    return "sha1:" + base64.b32encode(hashlib.sha1(payload).digest()).decode()


def record(url, body, *, kind="response", date="2015-06-01T10:00:00Z", http="", status="200 OK", **fields):
    block = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\n{http}\r\n".encode() + body if status else body
    fields = {"Type": kind, "Target_URI": url, "Date": date, "Payload_Digest": sha1(body)} | fields
    head = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value)
    return f"WARC/1.0\r\n{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def gzipped(*records):
    return b"".join(gzip.compress(one, mtime=0) for one in records)


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as package:
        for name, data in members.items():
            package.writestr(name, data)
    return file.getvalue()


def via(document, *hops):
    return replace(document, redirects=tuple(capture(url, document.capture.time, status=301) for url in hops))


def fill(store):
    """One of everything that an archive can hold. Gives their ids by name."""
    body = b"<title>Zipped</title><p>squeezed words</p>"
    headers = (("Content-Type", "text/html"), ("Content-Encoding", "gzip"))
    coded = replace(
        page("https://a.test/zip", body, day(4), headers=headers), received=gzip.compress(body, mtime=0)
    )
    pages = {
        "first": page("https://a.test/fees", "harbour fees", day(1), title="東京"),
        "changed": page("https://a.test/fees", "pilot fees", day(2)),
        "back": page("https://a.test/fees", "harbour fees", day(3), title="東京"),
        "coded": coded,
        "coded again": replace(coded, capture=capture("https://a.test/zip", day(5))),
        "moved": via(
            page("https://b.test/new", "moved here", day(6)), "https://b.test/old", "https://hop.test/x"
        ),
        "cut": page("https://b.test/docs/cut", "half", day(7), partial="truncated by the crawler"),
        "browsed": page("https://app.test/", "built by script", day(9), is_rendering=True),
    }
    ids = {name: store.keep(document, "fetch").id for name, document in pages.items()}
    ids["copy"] = store.keep(page("https://c.test/", "archived", day(8), provider="wayback"), "capture").id
    ids["api"] = store.keep_many(
        [page("https://api.test/d", "api reply", day(9))], "request", ids["browsed"]
    )[0].id
    parts = [
        page(
            "https://cdn.test/app.js", b"scripted()", day(9), headers=(("Content-Type", "text/javascript"),)
        ),
        page("urn:view:https://app.test/", PNG, day(9), headers=(("Content-Type", "image/png"),)),
    ]
    ids["script"], ids["screenshot"] = store.keep_parts(parts, ids["browsed"])
    ids["search"] = store.keep_text("tide tables", "tide tables", "1. Tides", time=day(10)).id
    return ids


def holdings(folder):
    """Every document of an archive by its id, as any reader gets it."""
    store = Store(folder, MAX_BYTES)
    try:
        return {id: store.document(id) for id in store.select(Selection(), lambda *_: None)[0]}
    finally:
        store.close()


def traces(folder, *words):
    """The files that hold any of the words, in their name or their bytes, gzipped or not."""
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        data = path.read_bytes()
        data = (gzip.decompress(data) if path.suffix == ".gz" else data) + path.name.encode()
        found += [path for word in words if word.encode() in data]
    return found
