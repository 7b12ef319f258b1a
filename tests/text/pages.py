"""Documents made for a test, and the real pages of the corpus."""

import gzip
import json
from datetime import UTC, datetime

from support.corpus import series

from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.text.render import render

URL = "http://harbour.test/port/fees.html"


def capture(url, status):
    return Capture("wayback", url, datetime(2019, 3, 1, tzinfo=UTC), "20190301000000", url, url, status)


def document(body, type="text/html", *, url=URL, status=200, asked=None):
    body = body.encode() if isinstance(body, str) else body
    headers = (("Content-Type", type),) if type else ()
    redirects = (capture(asked, 301),) if asked else ()
    return Document(capture(url, status), headers, body, body, redirects=redirects)


def rendered(body, format="text", type="text/html"):
    return render(document(body, type), format)


def read(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def corpus_pages(shared):
    """Each page's row of the index, with its document."""
    folder = shared / "corpus/pages"
    rows = json.loads((folder / "index.json").read_bytes())
    return [(row, document(read(folder / row["file"]), url=row["url"] or URL)) for row in rows]


def corpus_series(shared):
    """Each series of the index, with a document for each version."""
    return [
        (one, [document(version["body"], url=one["url"]) for version in one["versions"]])
        for one in series(shared)
    ]
