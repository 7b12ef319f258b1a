import pytest

pytest.importorskip("duckdb")

import fsspec
from pull.crawl import CRAWL, Crawled, write_crawl
from pull.pulled import kept, table

from pastweb.errors import InvalidArgument
from pastweb.testing import Answer

OLD = "CC-MAIN-2017-13"
PAGES = [
    Crawled("https://example.org/", "<p>Home</p>"),
    Crawled("https://example.org/docs/a", "<p>Gebühren</p>", languages="deu,eng"),
    Crawled("https://example.org/o'neil", "<p>Quoted</p>"),
    Crawled("https://news.example.org/x", "<p>Nouvelles</p>", languages="fra"),
    Crawled("https://example.org/notes", "Plain", type="text/plain", time="2025-08-09T00:00:00"),
    Crawled("https://example.org/gone", "<p>Gone</p>", status=404),
    Crawled("https://example.organic/", "<p>Not it</p>"),
    Crawled("https://other.net/", "<p>Other</p>"),
]


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [
        ({"targets": ["*.example.org"]}, [0, 1, 2, 3, 4]),
        ({"targets": ["example.org/docs/*", "other.net", "example.org/o'neil"]}, [1, 2, 7]),
        ({"targets": ["*.example.org"], "type": "plain"}, [4]),
        ({"targets": ["*.example.org"], "status": "4xx"}, [5]),
        ({"language": "deu,fra"}, [1, 3]),
        ({"from_": "2025-08-09"}, [4]),
    ],
)
@pytest.mark.parametrize("where", ["folder", "web"])
def test_records_are_selected_from_the_index_and_read_by_range(world, crawl, where, arguments, numbers):
    root, server = crawl
    write_crawl(root, PAGES)
    write_crawl(root, [Crawled("https://example.org/old", "Old", "2017-03-23T00:00:00")], OLD)
    index = root if where == "folder" else server.url
    result = world.archive().pull(index=index, collection=CRAWL, out=world.folder / "out", **arguments)
    assert result.exit_code == 0, result.text()
    assert table(world.folder / "out", "url") == sorted((PAGES[number].url,) for number in numbers)
    assert sum(seen.path.endswith(".warc.gz") for seen in server.requests) == len(numbers)


def test_an_unchanged_page_is_read_once_across_crawls_into_the_local_archive(world, crawl):
    root, server = crawl
    write_crawl(root, PAGES)
    write_crawl(root, [PAGES[0]._replace(time="2017-03-23T00:00:00")], OLD)
    archive = world.archive()
    assert archive.pull("example.org", index=root).listed == 1
    assert archive.pull("example.org", index=root, per="capture").repeated == 1
    assert [row.time.year for row in kept(archive)] == [2017, 2025]
    assert len(server.requests) == 1


def test_a_bucket_serves_index_and_records_with_no_request_to_the_data_host(world, crawl):
    root, server = crawl
    write_crawl(root, PAGES)
    fsspec.filesystem("memory").put(str(root), bucket := f"memory://{world.folder.name}", recursive=True)
    result = world.archive().pull("*.example.org", index=bucket, warcs=bucket)
    assert (result.read, result.exit_code, server.requests) == (5, 0, [])


def test_an_index_file_that_fails_is_named_and_the_others_are_pulled(world, crawl):
    root, server = crawl
    write_crawl(root, PAGES)
    failing = f"/cc-index/table/cc-main/warc/crawl={CRAWL}/subset=warc/part-00000"
    server.handle(
        lambda seen: (
            Answer(status=500) if failing in seen.path and seen.headers["range"] != "bytes=0-0" else None
        )
    )
    result = world.archive().pull(index=server.url, collection=CRAWL)
    assert (result.read, result.unlisted, result.exit_code) == (3, 1, 1)
    assert "part-00000.c000.gz.parquet commoncrawl: unavailable; HTTP 500" in result.text()


def test_a_damaged_file_or_one_without_languages_is_a_failure_and_not_empty(world, crawl):
    root, _ = crawl
    write_crawl(root, PAGES[:1], OLD, without=["content_languages"])
    (root / "cc-index/table/cc-main/warc/torn.parquet").write_bytes(b"PAR1 and no more of it")
    result = world.archive().pull(index=root, language="eng")
    assert (result.listed, result.unlisted, result.exit_code) == (0, 2, 1)
    assert "it lacks the column content_languages" in result.text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"language": "en"}, "language: expected three-letter"),
        ({"collection": "2025"}, "collection: expected crawls"),
        ({"collection": f"{CRAWL},{OLD}"}, f"holds no Parquet file of {OLD}"),
        ({"index": "no-such-folder"}, "holds no Parquet file"),
        ({"index": "http://127.0.0.1:9"}, "collection: is required"),
        ({"provider": "wayback"}, "provider: expected Common Crawl"),
        ({"index": "", "language": "eng"}, "language: is only for use with index"),
    ],
)
def test_a_wrong_selection_is_refused(world, crawl, arguments, message):
    write_crawl(crawl[0], PAGES)
    with pytest.raises(InvalidArgument, match=message):
        world.archive().pull("*.example.org", **{"index": crawl[0]} | arguments)
