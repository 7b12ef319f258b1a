"""What may have been meant by a page or folder of which nothing is held."""

import asyncio
import difflib
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress

from pastweb.model import urls
from pastweb.model.capture import LOCAL
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.providers.base import Provider
from pastweb.providers.cdx import CdxProvider
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge

_ROWS = 900
_WAIT_S = 5


async def near_misses(inquiry: Inquiry, providers: Sequence[Provider], target: Target) -> list[str]:
    """A wildcard, or like URLs. It is one short query, and no failure of it matters."""
    url = target.url.rstrip("/")
    folder, _, name = url.rpartition("/")
    if "?" in url or folder.endswith("/") or target.pattern:
        return []
    indexes = [provider for provider in providers if isinstance(provider, CdxProvider)]
    asked = [*indexes[:1], *(provider for provider in providers if provider.name == LOCAL)]
    query = Query(Target(f"{folder}/{name[:4].partition('%')[0]}", "prefix"), wanted=_ROWS)
    found: list[str] = []
    with suppress(TimeoutError), Merge(inquiry, asked, query) as merge:
        async with asyncio.timeout(_WAIT_S), aclosing(merge.batches()) as batches:
            async for batch in batches:
                found += [capture.url for capture in batch]
                if len(found) >= _ROWS:
                    break
    if any(map(Target(f"{url}/", "prefix").holds, set(found))):
        return [f"{url}/*"]
    # What lies deeper stands for its folder.
    deeper = re.compile(f"((?:[^/?]*/){{{url.count('/') + 1}}}).+")
    start = len(urls.page_key(folder))
    likes = {deeper.sub(r"\1*", other) for other in found}
    names = {urls.page_key(like.removesuffix("/*"))[start:]: like for like in sorted(likes)}
    return [names[like] for like in difflib.get_close_matches(urls.page_key(url)[start:], names, cutoff=0.7)]
