"""A made-up Common Crawl: WARC files and a Parquet index in its layout, and a server of byte ranges."""

import base64
import gzip
import hashlib
import json
import re
from collections import defaultdict
from typing import NamedTuple

import duckdb

from pastweb.model import urls
from pastweb.testing import Answer

CRAWL = "CC-MAIN-2025-33"
_PAGES_IN_A_FILE = 200


class Crawled(NamedTuple):
    url: str
    body: str
    time: str = "2025-08-03T10:00:00"
    languages: str = "eng"
    type: str = "text/html"
    status: int = 200


def write_crawl(root, pages, crawl=CRAWL, without=()):
    subsets = defaultdict(list)
    for number, page in enumerate(pages):
        subset = "warc" if page.status == 200 else "crawldiagnostics"
        segment = f"crawl-data/{crawl}/segments/1754151279521.11"
        name = f"{segment}/{subset}/CC-MAIN-{number // _PAGES_IN_A_FILE:05}.warc.gz"
        subsets[subset].append(_append(root, name, page))
    paths = []
    for subset, rows in subsets.items():
        rows.sort(key=lambda row: row["url_surtkey"])
        size = -(-len(rows) // 2)
        for start in range(0, len(rows), size):
            paths.append(
                f"cc-index/table/cc-main/warc/crawl={crawl}/subset={subset}/part-{start:05}.c000.gz.parquet"
            )
            _write_table(root / paths[-1], rows[start : start + size], without)
    (root / f"crawl-data/{crawl}/cc-index-table.paths.gz").write_bytes(
        gzip.compress("\n".join(paths).encode())
    )


def _append(root, name, page):
    body = page.body.encode()
    block = f"HTTP/1.1 {page.status} \r\ncontent-type: {page.type}\r\n\r\n".encode() + body
    head = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: {page.time}Z\r\nWARC-Target-URI: {page.url}\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    with (root / name).open("ab") as file:
        offset, length = file.tell(), file.write(gzip.compress(head.encode() + block + b"\r\n\r\n", 6))
    return {
        "url_surtkey": urls.surt(page.url),
        "url": page.url,
        "fetch_time": page.time,
        "fetch_status": page.status,
        "content_digest": base64.b32encode(hashlib.sha1(body).digest()).decode(),
        "content_mime_type": page.type,
        "content_mime_detected": page.type,
        "content_languages": page.languages,
        "warc_filename": name,
        "warc_record_offset": offset,
        "warc_record_length": length,
    }


def _write_table(path, rows, without):
    path.parent.mkdir(parents=True, exist_ok=True)
    (lines := path.with_suffix(".jsonl")).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    kinds = {"fetch_time": "TIMESTAMP", "fetch_status": "SMALLINT"}
    kinds |= dict.fromkeys(("warc_record_offset", "warc_record_length"), "INTEGER")
    columns = {name: kinds.get(name, "VARCHAR") for name in rows[0] if name not in without}
    with duckdb.connect() as connection:
        connection.execute(
            "COPY (FROM read_json($lines, columns = $columns, hive_partitioning = false))"
            " TO $path (FORMAT parquet, COMPRESSION gzip)",
            {"lines": str(lines), "columns": columns, "path": str(path)},
        )
    lines.unlink()


def serve_ranges(server, root):
    @server.handle
    def answer(seen):
        if not (path := root / seen.path.lstrip("/")).is_file():
            return None
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", seen.headers.get("range", ""))):
            return Answer(path.read_bytes(), headers={})
        with path.open("rb") as file:
            start = file.seek(int(asked[1]))
            data = file.read(int(asked[2]) + 1 - start)
        return Answer(
            data, 206, {"Content-Range": f"bytes {start}-{start + len(data) - 1}/{path.stat().st_size}"}
        )
