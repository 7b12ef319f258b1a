import pytest


@pytest.fixture
def crawl(world):
    """The root of an empty Common Crawl, and the range server that stands in for its data host."""
    from pull.crawl import serve_ranges

    server = world.service("commoncrawl")
    serve_ranges(server, root := world.folder / "commoncrawl")
    return root, server
