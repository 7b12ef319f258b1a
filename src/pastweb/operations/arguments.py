"""Arguments that several operations share. Agents pay for every word here in every conversation."""

from typing import Annotated

from msgspec import Meta

from pastweb.text.render import Format as FormatName

DEFAULT_TIMEOUT_S = 45
DEFAULT_MAX_CHARS = 20_000

PageTarget = Annotated[str, Meta(description="URL, domain, snapshot URL or entry id")]
Providers = Annotated[str, Meta(description="all, or names with commas")]
From = Annotated[str, Meta(description="Earliest time: 2019, 2019-03 or ISO")]
To = Annotated[str, Meta(description="Latest time, inclusive")]
Status = Annotated[str, Meta(description="Only these statuses: 200, 4xx")]
MediaType = Annotated[str, Meta(description="Only this media type: html, pdf")]
Collection = Annotated[str, Meta(description="Archive-It id, crawl or user/slug")]
Cache = Annotated[bool, Meta(description="false asks afresh")]
Timeout = Annotated[float, Meta(ge=1, le=600, description="Seconds")]
Format = Annotated[FormatName, Meta(description="article: main text only")]
Find = Annotated[str, Meta(max_length=2_000, description="Return only passages with this phrase")]
MaxChars = Annotated[int, Meta(ge=1, le=200_000, description="Slice size")]
Offset = Annotated[int, Meta(ge=0, description="Slice start")]
