"""`web_fetch` over MCP."""

import subprocess
import sys
import time
from functools import partial

from rig import CONVERTERS, HERE, PEERS, corpus_pages, fact, faster, seconds, timed, within


def _fetch_all(server, folder, *contenders):
    """Every page is new to the archive. The first, which loads both sides' libraries, is not counted."""
    urls = [f"{server}/{folder}/{number}" for number in range(len(corpus_pages(folder)))]
    figures = [[fetch(url) for fetch in contenders] for url in (f"{urls[0]}?first", *urls)][1:]
    return len(urls), *map(sum, zip(*figures, strict=True))


def fetch(rig):
    server = rig.serve("live_pages")
    client, bare = rig.mcp(), rig.mcp(sys.executable, HERE / "bare_fetch.py", rig.folder)
    for folder in ("pages", "versions"):
        count, ours, *theirs, least = _fetch_all(
            server,
            folder,
            lambda url: timed(client.call, "web_fetch", url=url),
            *(partial(rig.peer, "fetch", converter) for converter in CONVERTERS),
            lambda url: timed(bare.call, "fetch", url=url),
        )
        work = f"`web_fetch` over MCP, stored durably, {count} real {folder}"
        for converter, figure in zip(CONVERTERS, theirs, strict=True):
            yield faster(work, ours, f"httpx + {converter}, no MCP, storing nothing", figure)
        yield within(work, ours, "its libraries alone", least)


def article(rig):
    server = rig.serve("live_pages")
    client = rig.mcp()
    # With Node on its PATH it would start Node for each page, which is slower.
    command = (PEERS / "mcp-server-fetch", "--ignore-robots-txt", "--allow-private-ips")
    peer = rig.mcp(*command, env={"PATH": str(PEERS)}, stderr=subprocess.DEVNULL)
    count, ours, theirs = _fetch_all(
        server,
        "pages/articles",
        lambda url: timed(client.call, "web_fetch", url=url, format="article"),
        lambda url: timed(peer.call, "fetch", url=url, max_length=20_000),
    )
    yield faster(f"`web_fetch` with `format=article`, {count} articles", ours, "mcp-server-fetch", theirs)


def busy(rig):
    server = rig.serve("live_pages")
    client = rig.mcp()
    client.call("web_fetch", url=f"{server}/pages/0")
    client.call("archives_providers")
    started, waits = time.perf_counter(), []
    huge = client.send("tools/call", name="web_fetch", arguments={"url": f"{server}/huge"})
    took = None
    while took is None:
        asked = time.perf_counter()
        client.send("tools/call", name="archives_providers", arguments={})
        while client.receive()["id"] == huge:
            took = time.perf_counter() - started
        waits.append(time.perf_counter() - asked)
    work = (
        f"Longest wait of {len(waits)} other calls while one MCP call took {seconds(took)} over a 10 MB page"
    )
    yield fact(work, seconds(max(waits)))
