import csv
import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import urllib.request
import zipfile

import pytest
import turbohtml
from msgspec.structs import replace
from store.pages import day, foreign_line, page
from support.pywb import PROGRAMS, pywb
from transfer.files import PNG, holdings

from pastweb.errors import InvalidArgument, NothingToRead, StoreError


def exported_ids(archive, path, *ids, **narrowed):
    archive.export(path, ids, **narrowed)
    return {json.loads(line)["id"] for line in path.read_bytes().splitlines()}


@pytest.mark.parametrize("name", ["out.wacz", "out.warc.gz", "out"])
def test_export_then_import_gives_the_same_captures_and_bytes(archive, other, world, ids, tmp_path, name):
    (world.archive_dir / "2020-01-01-fetch-x.jsonl").write_bytes(
        foreign_line("https://x.test/", "text alone")
    )
    exported, imported = archive.export(tmp_path / name), other.import_(tmp_path / name)
    assert (exported.captures, exported.parts) == (imported.added, imported.parts) == (12, 2)
    expected = holdings(world.archive_dir)
    copy = expected[ids["copy"]]
    expected[ids["copy"]] = replace(
        copy, capture=replace(copy.capture, holder="wayback (imported)", imported_from="wayback")
    )
    assert holdings(tmp_path / "other") == expected
    assert other.verify().exit_code == archive.verify(tmp_path / name).exit_code == 0


def test_jsonl_carries_the_text_of_every_sighting(archive, other, ids, tmp_path):
    assert "the text alone" in archive.export(tmp_path / "out.jsonl").text()
    assert other.import_(tmp_path / "out.jsonl").added == 11
    assert "harbour fees" in other.read(ids["back"]).text()
    assert other.verify().exit_code == 0


def test_an_export_is_narrowed(archive, ids, tmp_path):
    cases = [
        ({"site": "b.test"}, ["moved", "cut"]),
        ({"site": "b.test/docs"}, ["cut"]),
        ({"site": "*.app.test"}, ["browsed", "api"]),
        ({"from_": "2024-03-02", "to": "2024-03-03"}, ["changed", "back"]),
        ({"query": "fees -pilot"}, ["first", "back"]),
        ({"query": "fees", "to": "2024-03-02"}, ["first", "changed"]),
    ]
    for number, (narrowed, names) in enumerate(cases):
        assert exported_ids(archive, tmp_path / f"{number}.jsonl", **narrowed) == {
            ids[name] for name in names
        }
    assert exported_ids(archive, tmp_path / "ids.jsonl", ids["cut"], ids["search"]) == {
        ids["cut"],
        ids["search"],
    }


def test_a_revisit_takes_its_bytes_along_and_a_page_its_parts(world, other, ids, tmp_path):
    assert world.run("export", tmp_path / "a.warc.gz", ids["back"], ids["browsed"]).returncode == 0
    other.import_(tmp_path / "a.warc.gz")
    held = holdings(tmp_path / "other")
    assert set(held) == {ids[name] for name in ("back", "browsed", "api", "script", "screenshot")}
    assert b"harbour" in held[ids["back"]].body
    assert held[ids["screenshot"]].body == PNG


def test_the_wacz_validator_accepts_it_and_its_index_points_at_the_records(archive, ids, tmp_path):
    archive.export(out := tmp_path / "out.wacz")
    with zipfile.ZipFile(out) as package:
        warc, index = package.read("archive/data.warc.gz"), package.read("indexes/index.cdx").splitlines()
    assert index == sorted(index)
    assert len(index) == 12
    for row in (json.loads(line.split(b" ", 2)[2]) for line in index):
        record = gzip.decompress(warc[int(row["offset"]) :][: int(row["length"])])
        assert f"WARC-Target-URI: {row['url']}\r\n".encode() in record
    if not PROGRAMS.is_dir():
        pytest.skip("wacz is not installed; `python3 bootstrap.py test` installs it")
    ran = subprocess.run([PROGRAMS / "wacz", "validate", "-f", out], capture_output=True, text=True)
    assert "Validation succeeded" in ran.stdout


def test_a_real_pywb_replays_the_warc(archive, world, ids, tmp_path):
    archive.export(out := tmp_path / "out.warc.gz")
    held = holdings(world.archive_dir)
    with pywb(tmp_path, [out]) as collection:
        for document in (
            held[ids[name]] for name in ("first", "changed", "back", "coded again", "copy", "script")
        ):
            with urllib.request.urlopen(
                f"{collection}/{document.capture.stamp}id_/{document.capture.url}"
            ) as reply:
                assert reply.read() in (document.received, document.body)


def test_a_folder_has_the_original_files_their_sums_and_a_report(archive, ids, tmp_path):
    archive.export(out := tmp_path / "out")
    assert next(out.glob(f"files/*{ids['coded']}.html.txt")).read_bytes().startswith(b"<title>Zipped")
    assert next(out.glob("files/*screenshot*.png")).read_bytes() == PNG
    report = turbohtml.parse((out / "report.html").read_text("utf-8"))
    assert all((out / link.attrs["href"]).is_file() for link in report.select("a"))
    facts = [
        "https://hop.test/x (301)",
        "2024-03-06T12:00:00Z",
        "https://wayback.test/2024",
        "truncated by the crawler",
    ]
    assert all(fact in report.to_text() for fact in [*facts, hashlib.sha256(PNG).hexdigest()])
    if shutil.which("sha256sum"):
        ran = subprocess.run(["sha256sum", "--strict", "-c", "SHA256SUMS"], cwd=out, capture_output=True)
        assert (ran.returncode, ran.stdout.count(b": OK")) == (0, len(ids) + 2)


def test_names_are_safe_on_windows_and_files_are_utf8_under_any_code_page(world, store, tmp_path):
    addresses = [f"http://old.test:80/{path}" for path in ("aux/p?x=*", "A", "a", "p" * 400)] + [
        "http://con/"
    ]
    store.keep_many([page(url, "same", day(1), title="東京") for url in addresses], "fetch")
    environment = os.environ | {
        "PYTHONIOENCODING": "cp1252",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "LC_ALL": "C",
    }
    out = tmp_path / "out"
    assert world.run("export", out, env=environment).returncode == 0
    names = [path.name for path in (out / "files").iterdir()]
    assert len(names) == 5
    assert all(re.fullmatch(r"\d{14}-[a-z0-9-]{,60}\.html\.txt", name) for name in names)
    assert all(text in (out / "report.html").read_text("utf-8") for text in ["東京", *addresses])


def test_the_report_keeps_others_text_as_text_and_no_file_runs_when_opened(archive, store, tmp_path):
    markup = '"><script>alert(1)</script>'
    store.keep(
        page(f"https://a.test/?{markup}", "x", title=markup.replace("<", "&lt;"), partial=markup), "fetch"
    )
    for kind in ("image/svg+xml", "application/xml", "application/hta", "text/csv", "text/javascript"):
        store.keep(page("https://a.test/run.html", b"<x/>", headers=(("Content-Type", kind),)), "fetch")
    archive.export(out := tmp_path / "out")
    report = turbohtml.parse((out / "report.html").read_text("utf-8"))
    assert not report.select("script")
    assert report.select_one("h3").text == markup
    assert {path.suffix for path in (out / "files").iterdir()} == {".txt", ".bin"}


@pytest.mark.parametrize("name", ["out.wacz", "out"])
def test_it_never_overwrites_even_what_appears_meanwhile(world, ids, tmp_path, name):
    out = tmp_path / "to" / name
    archive = world.archive(progress=lambda label, done, total: out.write_text("theirs"))
    with pytest.raises(StoreError, match="never overwrites"):
        archive.export(out)
    with pytest.raises(InvalidArgument, match="never overwritten"):
        archive.export(out)
    assert [path.read_text() for path in out.parent.iterdir()] == ["theirs"]


@pytest.mark.parametrize("name", ["out.wacz", "out.warc.gz", "out.jsonl", "out"])
def test_what_was_altered_stops_the_export_and_nothing_appears(archive, world, ids, tmp_path, name):
    path = next(world.archive_dir.glob("*-b-test.jsonl"))
    path.write_bytes(path.read_bytes().replace(b"moved here", b"moved away"))
    with pytest.raises(StoreError, match=f"nothing was exported: .*{ids['moved']}"):
        archive.export(tmp_path / "to" / name)
    assert not list((tmp_path / "to").iterdir())


def test_wrong_calls_are_refused_and_write_nothing(archive, world, ids, tmp_path):
    out = tmp_path / "out.wacz"
    with pytest.raises(NothingToRead, match="no capture"):
        archive.export(out, site="nowhere.test")
    with pytest.raises(NothingToRead, match="e-0000000000000000 is not in"):
        archive.export(out, [ids["first"], "e-0000000000000000"])
    with pytest.raises(InvalidArgument, match="inside the local archive"):
        archive.export(world.archive_dir / "out.jsonl")
    with pytest.raises(InvalidArgument, match=r"ends in \.wacz"):
        archive.export(tmp_path / "out.zip")
    assert not list(tmp_path.rglob("out*"))


def test_a_page_that_came_as_text_alone_is_still_known_to_be_cut(archive, store, ids, other, tmp_path):
    scan = store.keep(page("https://a.test/scan", b"\x89PNG\r\n\x1a\n\0", headers=()), "fetch").id
    archive.export(tmp_path / "a.jsonl")
    other.import_(tmp_path / "a.jsonl")
    assert "the rest is unknown" in other.read(ids["cut"], find="missing").text()
    assert "could not be looked for" in other.read(scan, find="missing").text()


def test_a_row_made_from_text_alone_says_that_its_page_was_cut(archive, ids, other, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    archive.export(tmp_path / "a.jsonl", [ids["cut"]])
    other.import_(tmp_path / "a.jsonl")
    other.export(tmp_path / "a.parquet")
    assert duckdb.read_parquet(str(tmp_path / "a.parquet")).partial.fetchall() == [
        ("truncated by the crawler",)
    ]


def test_a_csv_export_has_a_row_for_each_capture_and_runs_no_formula(archive, store, tmp_path):
    store.keep(page("https://a.test/", "fees in 東京", day(1), title="=HYPERLINK(1)"), "fetch")
    archive.export(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["url"], row["status"], row["title"]) == ("https://a.test/", "200", "'=HYPERLINK(1)")
    assert "fees in 東京" in row["text"]


def test_a_snapshot_url_exports_that_capture_and_asks_no_archive(archive, wayback, tmp_path):
    for year in ("2015", "2016", "2017"):
        wayback.holds("http://example.org/fees", year, f"<p>Fees of {year}</p>")
    archive.pull("example.org/fees", provider="wayback", to="2016")
    rows = {row.time.year: row for row in archive.snapshots("example.org/fees", provider="wayback").captures}
    asked = len(wayback.requests)
    assert archive.export(tmp_path / "out.jsonl", [rows[2015].snapshot]).captures == 1
    assert "Fees of 2015" in (tmp_path / "out.jsonl").read_text()
    with pytest.raises(NothingToRead, match="pastweb content"):
        archive.export(tmp_path / "other.jsonl", [rows[2017].snapshot])
    assert len(wayback.requests) == asked
