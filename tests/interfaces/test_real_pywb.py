"""The main job on real pages, against a real pywb, from the command line and a real MCP client."""

import asyncio
import json

import pytest
from support import corpus
from support.answers import fenced, next_call
from support.pywb import pywb, write_warc

IANA = "http://www.iana.org/"


@pytest.fixture(scope="module")
def terms(shared):
    return corpus.series(shared, "github-terms")


@pytest.fixture(scope="module")
def collection(shared, terms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pywb")
    pages = [(terms["url"], version["timestamp"], version["body"]) for version in terms["versions"]]
    with pywb(
        folder, [shared / "corpus/warc/pywb/iana.warc.gz", write_warc(folder / "terms.warc.gz", pages)]
    ) as url:
        yield url


@pytest.fixture(autouse=True)
def _city(world, collection):
    world.provider(
        "city", dialect="cdx", index=f"{collection}/cdx", replay=f"{collection}/{{timestamp}}id_/{{url}}"
    )


def test_the_command_line_lists_reads_and_diffs(world, terms):
    stamps = [version["timestamp"] for version in terms["versions"]]
    listed = json.loads(world.run("snapshots", terms["url"], "--limit", "100", "--json").stdout)
    assert [capture["stamp"] for capture in listed["captures"]] == stamps[::-1]
    assert "Internet Assigned Numbers Authority" in world.run("content", "iana.org").stdout
    assert world.run("snapshots", "iana.org/domains/*", "--limit", "0").stdout.count("[city]") > 5
    read = json.loads(world.run("content", terms["url"], "--timestamp", "2024", "--json").stdout)
    assert read["served"]["capture"]["stamp"] == max(stamp for stamp in stamps if stamp < "2025")
    assert "\n+" in fenced(world.run("diff", terms["url"], "--before", "2023").stdout)


def test_an_mcp_client_lists_reads_with_continuation_and_diffs(world, terms):
    async def all_pages(client, tool, arguments):
        texts = []
        while arguments:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            texts.append(result.content[0].text)
            arguments = next_call(texts[-1])
        return texts

    async def use():
        page = {"target": terms["url"]}
        async with world.mcp() as client:
            listings = await all_pages(client, "archives_snapshots", page | {"limit": 7})
            assert "".join(listings).count("[city] 200") == 50
            for tool, arguments in (("archives_content", page), ("archives_diff", page | {"before": "2023"})):
                parts = await all_pages(client, tool, arguments | {"maxChars": 500})
                (whole,) = await all_pages(client, tool, arguments | {"maxChars": 200_000})
                assert len(parts) > 1
                assert "".join(map(fenced, parts)) == fenced(whole)

    asyncio.run(use())


def test_history_dates_a_real_phrase(archive, terms):
    phrase = next(phrase for phrase in terms["phrases"] if phrase["presence"].startswith("0"))
    appeared = archive.history(terms["url"], find=phrase["phrase"]).edges[0]
    assert appeared.after.stamp == terms["versions"][phrase["presence"].index("1")]["timestamp"]


def test_a_page_that_pywb_lacks_is_none_and_a_wrong_address_is_a_failure(world, collection):
    assert "no capture of" in world.run("content", "nothing.example").stderr
    world.provider(
        "city", dialect="cdx", index=f"{collection}/index", replay=f"{collection}/{{timestamp}}id_/{{url}}"
    )
    assert "city: unavailable" in world.run("snapshots", IANA).stderr
