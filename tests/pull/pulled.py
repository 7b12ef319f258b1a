"""Filling a stand-in, and looking at what a pull has left."""


def hold_site(server, pages):
    for number in range(pages):
        server.holds(
            f"http://example.org/p{number}", "2019", f"<title>Page {number}</title><p>Text {number}.</p>"
        )


def replays(server):
    return [seen.target for seen in server.requests if seen.path.startswith("/web/")]


def kept(archive, target="example.org/*"):
    return [row for part in archive.stream(target, provider="local") for row in part.captures]


def table(path, columns="id, url, time::VARCHAR, status, title, text"):
    """The rows of a Parquet file, or of all shards in a folder."""
    import duckdb

    files = str(path / "*" / "pages.parquet" if path.is_dir() else path)
    with duckdb.connect() as connection:
        return sorted(connection.execute(f"SELECT {columns} FROM read_parquet(?)", [files]).fetchall())
