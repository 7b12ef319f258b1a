import pytest

pytest.importorskip("distributed")

from pull.dask_cluster import dask_cluster
from pull.pulled import hold_site, kept, table
from transfer.files import gzipped, record, sha1

from pastweb.errors import InvalidArgument
from pastweb.transfer import file_captures

BODY = b"<title>Fees</title><p>Harbour fees</p>"


@pytest.fixture
def warcs(tmp_path):
    """A revisit in the first file, of a page in the second."""
    (folder := tmp_path / "warcs").mkdir()
    revisit = record(
        "http://example.org/again",
        b"",
        kind="revisit",
        date="2016-01-01T00:00:00Z",
        Payload_Digest=sha1(BODY),
    )
    pages = [record(f"http://example.org/{number}", b"<p>Page %d</p>" % number) for number in range(20)]
    (folder / "a.warc.gz").write_bytes(gzipped(revisit, *pages, pages[0]))
    (folder / "b.warc.gz").write_bytes(gzipped(record("http://example.org/fees", BODY)))
    return folder


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_pulled_shards_are_imported_and_found(archive, wayback, tmp_path, place):
    hold_site(wayback, 60)
    out = tmp_path / "out" if place == "folder" else f"memory://{tmp_path.name}/out"
    archive.pull("example.org/*", out=out)
    result = archive.import_([out])
    assert (result.added, result.exit_code) == (60, 0)
    assert "http://example.org/p17" in archive.search("Text 17").text()
    assert archive.import_([out]).added == 0


def test_a_parquet_export_has_the_rows_of_shards(archive, wayback, tmp_path):
    hold_site(wayback, 5)
    wayback.holds("http://example.org/long", "2020", "<p>東京 “quoted”\u2028</p>" * 60_000)
    archive.pull("example.org/*")
    archive.pull("example.org/*", out=tmp_path / "out")
    assert "exported 6 capture(s)" in archive.export(tmp_path / "o'pages.parquet").text()
    assert table(tmp_path / "o'pages.parquet") == table(tmp_path / "out")


def test_an_entry_without_bytes_is_exported_too(archive, tmp_path):
    archive._context.store.keep_text("harbour fees", "Results", "1. Fees")
    archive.export(tmp_path / "pages.parquet")
    assert table(tmp_path / "pages.parquet", "url, text, status") == [("harbour fees", "1. Fees", None)]


def test_a_cluster_imports_what_one_process_does_and_a_rerun_adds_nothing(archive, warcs, tmp_path):
    archive.import_([warcs])
    archive.export(tmp_path / "single.parquet")
    with dask_cluster(2, tmp_path) as (address, _):
        first = archive.import_([warcs], out=tmp_path / "out", cluster=address)
        again = archive.import_([warcs], out=tmp_path / "out", cluster=address)
    assert (first.added, first.exit_code, again.added, again.known) == (22, 0, 0, 22)
    assert table(tmp_path / "out") == table(tmp_path / "single.parquet")
    assert len(kept(archive)) == 22


def test_a_revisit_is_reported_until_its_original_comes(archive, warcs, tmp_path):
    out = tmp_path / "out"
    alone = archive.import_([warcs / "a.warc.gz"], out=out)
    assert (alone.added, alone.exit_code) == (20, 1)
    assert "a revisit whose bytes are in none of these files" in alone.text()
    both = archive.import_([warcs], out=out)
    assert (both.added, both.known, both.exit_code) == (2, 20, 0)
    assert ("http://example.org/again", "Fees") in table(out, "url, title")


def test_damage_and_refusals_are_reported_by_every_run(archive, warcs, tmp_path):
    (warcs / "torn.warc.gz").write_bytes(gzipped(record("http://example.org/torn", BODY * 50))[:-30])
    (warcs / "empty.warc").touch()
    for _ in range(2):
        result = archive.import_([warcs], out=tmp_path / "out")
        assert (result.damaged.count, result.refused.count, result.exit_code) == (1, 1, 1)
    assert len(table(tmp_path / "out")) == 22


def test_a_cluster_needs_somewhere_to_write(archive, warcs):
    with pytest.raises(InvalidArgument, match="out: is required with cluster"):
        archive.import_([warcs], cluster="local")


def test_a_file_that_is_refused_half_way_counts_nothing_as_imported(archive, warcs, tmp_path, monkeypatch):
    read = file_captures.read

    def failing(file, *arguments):
        yield from read(file, *arguments)
        if file.name == "a.warc.gz":
            raise OSError("the disk went away")

    monkeypatch.setattr(file_captures, "read", failing)
    result = archive.import_([warcs], out=tmp_path / "out")
    assert (result.added, result.exit_code) == (len(table(tmp_path / "out")), 1)
