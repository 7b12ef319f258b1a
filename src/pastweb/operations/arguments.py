"""Arguments that several operations share. Agents pay for every description in every conversation."""

from typing import Annotated

from msgspec import Meta

from pastweb.operations.declare import described
from pastweb.text.render import Format as FormatName

DEFAULT_TIMEOUT_S = 45
DEFAULT_MAX_CHARS = 20_000
PATH_NAMES = ("out", "path", "paths", "file", "files", "index", "warcs", "report", "folder", "feed")
"""The arguments, of any operation, that name files."""

PageTarget = Annotated[str, Meta(description="URL, domain, snapshot URL or entry id")]
Providers = Annotated[
    str,
    described(
        "all, or names with commas",
        "The archives to ask: all, or names with commas. `pastweb providers` lists them",
    ),
]
From = Annotated[str, Meta(description="Earliest time: 2019, 2019-03 or ISO")]
To = Annotated[
    str, described("Latest time, inclusive", "Latest time; a partial one such as 2019 runs to its end")
]
Status = Annotated[str, Meta(description="Only these statuses: 200, 4xx")]
MediaType = Annotated[str, Meta(description="Only this media type: html, pdf")]
Collection = Annotated[
    str,
    described(
        "Archive-It id or crawl",
        "An Archive-It number, a Common Crawl crawl or a Conifer user/slug",
    ),
]
Cache = Annotated[
    bool, described("false asks afresh", "Use cached listings and kept captures; --no-cache asks afresh")
]
Timeout = Annotated[
    float,
    described(
        "Seconds", "Seconds for the whole call, after which it answers with what has arrived", ge=1, le=600
    ),
]
Format = Annotated[
    FormatName, described("article: main text", "How to read the page; article is its main text only")
]
MaxChars = Annotated[int, described("", "The most characters to show at once", ge=1, le=200_000)]
Offset = Annotated[int, described("", "The character to start at, as a continue line gives it", ge=0)]
