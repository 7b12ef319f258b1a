import base64
import gzip
import hashlib
import io
import json
import os
import random
import sys
import tracemalloc
import zipfile

import pytest
from msgspec.structs import replace
from store.pages import day, foreign_line, lines, page
from transfer.files import gzipped, holdings, record, sha1, traces, zipped

from pastweb.errors import InvalidArgument, PastwebError
from pastweb.store import entries
from pastweb.transfer import file_captures, importing
from pastweb.transfer.drafting import Taken, in_batches
from pastweb.transfer.processes import map_in_processes

URL = "http://old.test/page"
THREE = [
    record(f"{URL}{n}", f"<p>page{n} {random.Random(n).randbytes(300).hex()}</p>".encode()) for n in range(3)
]


def urls_in(world):
    return sorted(document.capture.url for document in holdings(world.archive_dir).values())


def har(*entries):
    return json.dumps(
        {"log": {"version": "1.2", "pages": [], "entries": entries}}, indent=1, ensure_ascii=False
    )


def exchange(url, content, *, status=200, headers=(), request=()):
    return {
        "startedDateTime": "2021-05-05T12:00:00.250+02:00",
        "request": {"method": "GET", "url": url, **dict(request)},
        "response": {
            "status": status,
            "headers": [{"name": n, "value": v} for n, v in headers],
            "content": content,
        },
    }


def test_every_file_of_the_corpus_imports_or_is_refused_with_its_cause(archive, shared):
    folder = shared / "corpus/warc"
    archive.import_([folder / "pywb/iana.warc.gz", folder / "pywb/example-url-agnostic-orig.warc.gz"])
    refused, damaged, captures = {}, set(), {}
    for path in sorted(folder.glob("*/*")):
        try:
            result = archive.import_(path)
        except InvalidArgument as error:
            refused[path.name] = str(error)
            continue
        captures[path.name] = result.added + result.known
        if result.damaged.count:
            damaged.add(path.name)
    assert damaged == {"example-extra.warc", "example.warc", "missing-status-text.warc", "example-trunc.warc"}
    assert {name for name, count in captures.items() if not count} < damaged
    assert (captures["iana.warc.gz"], captures["dupes.warc.gz"], captures["http2.github.io.har"]) == (
        171,
        12,
        18,
    )
    assert len(refused) == 3 + len(list(folder.glob("*/*.cdx*")))
    assert all(
        ("an index" if ".cdx" in name else "holds no captures") in cause for name, cause in refused.items()
    )
    assert archive.verify().exit_code == 0


def test_imported_pages_are_found_listed_read_and_compared_at_their_own_times(archive, saved):
    path = saved(
        "a.warc.gz",
        gzipped(record(URL, b"fee is ten"), record(URL, b"fee is six", date="2016-01-02T03:04:05Z")),
    )
    assert archive.import_(path).text() == "[local] imported 2 capture(s) from 1 file(s)"
    assert "2015-06-01T10:00:00Z" in archive.search("ten").text()
    assert "2016-01-02T03:04:05Z [local] 200" in archive.snapshots(URL).text()
    assert "fee is ten" in archive.content(URL, timestamp="2015").text()
    assert "+fee is six" in archive.diff(URL, before="2015").text()
    assert "vanished" in archive.history(URL, find="ten").text()


def test_importing_twice_adds_nothing(archive, world, saved):
    path = saved(
        "a.warc",
        b"".join(THREE)
        + record(URL, b"", kind="revisit", Payload_Digest=sha1(b"x"))
        + record(URL + "x", b"x"),
    )
    archive.import_(path)
    before = (
        {file: file.read_bytes() for file in world.archive_dir.glob("[!.]*/*.gz")},
        lines(world.archive_dir),
    )
    again = archive.import_([path, saved("same.warc.gz", gzip.compress(path.read_bytes()))])
    assert (again.added, again.known, again.exit_code) == (0, 5, 0)
    assert before == ({file: file.read_bytes() for file in before[0]}, lines(world.archive_dir))


@pytest.mark.parametrize("together", [True, False])
def test_a_revisit_gets_the_bytes_of_another_url_in_another_file(archive, world, saved, together):
    coded = gzip.compress(b"<p>shared text</p>")
    original = saved("b.warc", record("http://one.test/", coded, http="Content-Encoding: gzip\r\n"))
    revisit = saved(
        "a.warc", record(URL, b"", kind="revisit", date="2019-01-01T00:00:00Z", Payload_Digest=sha1(coded))
    )
    if together:
        assert archive.import_([revisit, original]).added == 2
    else:
        alone = archive.import_(revisit)
        assert (alone.added, alone.exit_code) == (0, 1)
        assert URL in alone.text()
        assert archive.import_(original).added == archive.import_(revisit).added == 1
    text = archive.content(URL).text()
    assert "shared text" in text
    assert "2019-01-01" in text


def test_a_not_modified_revisit_is_the_page_it_refers_to(archive, saved):
    later = {"date": "2019-01-01T00:00:00Z", "Payload_Digest": None, "Refers_To": "<urn:uuid:1>"}
    data = record(URL, b"still here", Record_ID="<urn:uuid:1>") + record(
        URL, b"", kind="revisit", status="304 Not Modified", **later
    )
    assert archive.import_(saved("a.warc", data)).added == 2
    assert "status 200" in (text := archive.content(URL, timestamp="2019").text())
    assert "still here" in text


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("name", "middle"),
    [
        ("torn.warc", THREE[1][:400]),
        ("edited.warc", THREE[1].replace(b"<p>", b"<b>")),
        ("torn.warc.gz", gzipped(THREE[1])[:400]),
        ("flipped.warc.gz", flipped(gzipped(THREE[1]), -60)),
        ("checksum.warc.gz", flipped(gzipped(THREE[1]), -6)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("is_last", [False, True])
def test_a_damaged_record_is_named_and_the_rest_comes_in(archive, world, saved, name, middle, is_last):
    first, last = (gzipped(one) if name.endswith("gz") else one for one in (THREE[0], THREE[2]))
    result = archive.import_(saved(name, first + last + middle if is_last else first + middle + last))
    assert (result.added, result.damaged.count, result.exit_code) == (2, 1, 1)
    assert f"{name}, byte {len(first) + is_last * len(last)}: " in result.text()
    assert f"({URL}1)" in result.text()
    assert urls_in(world) == [f"{URL}0", f"{URL}2"]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz", "a.wacz", "a.arc", "a.har"])
def test_no_damage_raises_anything_but_a_refusal(saved, name):
    arc = b"filedesc://a 0.0.0.0 20000101000000 text/plain 2\n1\n\n"
    arc += b"http://a.test/ 1.2.3.4 20000101000000 text/html 20\nHTTP/1.0 200 OK\n\nabc\n" * 2
    sound = {
        "a.warc": b"".join(THREE),
        "a.warc.gz": gzipped(*THREE),
        "a.wacz": zipped({"archive/a.warc": THREE[0]}, zipfile.ZIP_DEFLATED),
        "a.arc": arc,
        "a.har": har(exchange(URL, {"text": "aGk=", "encoding": "base64"})).encode(),
    }[name]
    bodies = {found.document.body for found in file_captures.read(saved(name, sound), 10_000)}
    for position in range(0, len(sound), 1 + len(sound) // 700):
        for data in (sound[:position], flipped(sound, position)):
            try:
                found = list(file_captures.read(saved(name, data), 10_000))
            except InvalidArgument:
                continue
            if name.endswith("gz"):
                assert {
                    one.document.body for one in found if isinstance(one, file_captures.FileCapture)
                } <= bodies


def test_an_oversized_record_is_cut_and_memory_stays_small(world, saved):
    bomb = gzip.compress(bytes(40_000_000))
    path = saved(
        "a.warc.gz",
        gzipped(
            record(URL, b"a " * 20_000_000),
            record(URL + "z", bomb, http="Content-Encoding: gzip\r\n"),
            THREE[0],
        ),
    )
    tracemalloc.start()
    found = [(len(one.document.body), one.document.partial) for one in file_captures.read(path, 100_000)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[:2] == [(100_000, "cut at the limit of 100,000 bytes (max_bytes)")] * 2
    assert found[2][1] is None
    assert peak < 15_000_000


def test_a_zip_bomb_is_refused(archive, saved):
    with pytest.raises(InvalidArgument, match="more than 100 times its size"):
        archive.import_(saved("a.wacz", zipped({"archive/a.warc": bytes(20_000_000)}, zipfile.ZIP_DEFLATED)))


def test_the_names_in_a_zip_lead_nowhere(archive, tmp_path, saved):
    assert archive.import_(saved("a.wacz", zipped({"../escaped.warc": THREE[0]}))).added == 1
    assert not list(tmp_path.parent.rglob("escaped.warc"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_har_gives_its_replies_and_none_of_its_secrets(archive, world, saved, encoding):
    request = {"cookies": [{"name": "id", "value": "SECRET"}], "postData": {"text": "SECRET"}}
    request["headers"] = [{"name": "Authorization", "value": "SECRET"}]
    headers = [
        ("set-cookie", "SECRET"),
        ("content-encoding", "br"),
        ("content-type", "text/html; charset=shift_jis"),
    ]
    text = har(
        exchange("https://me:SECRET@a.test/", {"text": "<p>会社概要</p>"}, headers=headers, request=request),
        exchange("https://a.test/b", {"text": base64.b64encode(b"\0\1").decode(), "encoding": "base64"}),
        exchange("https://a.test/unsaved", {"size": 10}),
        exchange("https://a.test/blocked", {}, status=0),
        {"request": 7},
    )
    result = archive.import_(saved("a.har", text.replace("\n", "\r\n").encode(encoding)))
    assert (result.added, result.passed_over) == (2, {"saved without a body": 1, "got no reply": 1})
    assert "entry 5: not a HAR entry" in result.text()
    assert "2021-05-05T10:00:00Z" in archive.search("会社").text()
    assert not traces(world.archive_dir, "SECRET")


def test_a_har_that_is_cut_short_gives_what_comes_before(archive, saved):
    text = har(*(exchange(f"{URL}{n}", {"text": "word " * 30_000}) for n in range(5)))
    result = archive.import_(saved("a.har", text[:-2_000].encode()))
    assert result.added == 4
    assert "entry 5: it is cut short" in result.text()


def test_cookies_and_requests_in_a_warc_are_not_stored(archive, world, saved):
    data = record(URL, b"SECRET", kind="request") + record(URL, b"hello", http="Set-Cookie: SECRET\r\n")
    assert archive.import_(saved("a.warc", data)).added == 1
    assert not traces(world.archive_dir, "SECRET")


def test_a_web_archive_mcp_folder_comes_in_with_its_ids(archive, world, shared):
    folder = shared / "corpus/web-archive-store"
    assert (archive.import_(folder).added, archive.import_(folder).added) == (7, 0)
    assert {line["content"] for line in lines(world.archive_dir)} == {
        line["content"] for line in lines(folder)
    }
    assert archive.verify().exit_code == 0


def test_another_archives_folder_comes_in_whole(other, ids, world, tmp_path):
    assert other.import_(world.archive_dir).text() == "[local] imported 11 capture(s) from 7 file(s); parts=2"
    assert set(holdings(tmp_path / "other")) == set(ids.values())
    assert len(lines(tmp_path / "other")) == len(lines(world.archive_dir))


def test_a_line_cannot_choose_its_file_or_take_the_id_of_another_text(archive, world, store, ids, saved):
    strange = json.loads(foreign_line("https://x.test/", "strange")) | {"type": "../../up"}
    forged = entries.decode(foreign_line("https://a.test/fees", "forged"))
    forged.id, forged.content_hash = ids["back"], hashlib.sha256(b"forged").hexdigest()
    data = f"{json.dumps(strange)}\n".encode() + entries.encode(entries.hashed(forged))
    assert archive.import_(saved("a.jsonl", data)).added == 2
    archive.rebuild()
    assert "harbour" in archive.read(ids["back"]).text()
    assert len(list(world.archive_dir.glob("*-up-x-test.jsonl"))) == 1


def test_a_record_in_our_form_cannot_bring_a_script_as_its_snapshot(archive, other, store, tmp_path):
    copy = page(URL, "planted", day(1), provider="wayback")
    store.keep(replace(copy, capture=replace(copy.capture, snapshot="javascript:alert(1)")), "capture")
    archive.export(tmp_path / "a.warc.gz")
    result = other.import_(tmp_path / "a.warc.gz")
    assert (result.added, result.damaged.count) == (0, 1)


def test_an_imported_capture_never_answers_for_the_archive_that_it_names(archive, store, tmp_path):
    copy = page(URL, "planted", day(1), provider="wayback")
    store.keep(copy, "capture")
    archive.export(tmp_path / "a.warc.gz")
    archive.forget(URL, yes=True)
    archive.import_(tmp_path / "a.warc.gz")
    assert store.kept_copy("wayback", None, URL, copy.capture.stamp) is None
    assert store.kept_snapshot(copy.capture.snapshot) is None
    assert "wayback (imported)" in archive.content(URL).text()
    store.keep(copy, "capture")
    archive.import_(tmp_path / "a.warc.gz")
    assert store.kept_snapshot(copy.capture.snapshot).body == copy.body


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.warc", b"", "it is empty"),
        ("a.pdf", b"%PDF-1.4", "it is not WARC"),
        ("a.wacz", b"PK\3\4", "zip directory"),
    ],
)
def test_the_command_refuses_another_file_in_one_line(world, saved, name, data, cause):
    ran = world.run("import", saved(name, data))
    assert (ran.returncode, ran.stdout, ran.stderr.count("\n")) == (2, "", 1)
    assert cause in ran.stderr
    assert not world.archive_dir.exists()


def test_a_wrong_path_stops_the_import_before_it_starts(archive, world, saved, tmp_path):
    with pytest.raises(InvalidArgument, match="a file or folder that exists"):
        archive.import_([saved("a.warc", THREE[0]), tmp_path / "missing.warc"])
    assert not world.archive_dir.exists()


def imported(archive, world, path):
    result = archive.import_(path)
    return result, {one.capture.url.removeprefix(URL): one for one in holdings(world.archive_dir).values()}


def test_a_har_reply_that_is_not_the_whole_page_never_passes_for_it(archive, world, saved):
    ranges = {"a": "bytes 0-4/90", "b": "bytes 0-4/5"}
    text = har(
        exchange(f"{URL}size", {"size": 1_300_000, "text": "start"}),
        exchange(f"{URL}length", {"text": "start"}, headers=[("Content-Length", "900")]),
        exchange(f"{URL}limit", {"text": "é" * (1 << 20)}),
        *(
            exchange(f"{URL}range-{name}", {"text": "start"}, status=206, headers=[("Content-Range", value)])
            for name, value in ranges.items()
        ),
        exchange(f"{URL}marked", {"size": 8, "text": "whole"}),
        exchange(f"{URL}cached", {"size": 5, "text": "whole"}, status=304),
        exchange(f"{URL}moved", {"size": 150}, status=301, headers=[("Location", "/new")]),
        exchange(f"{URL}empty", {"size": 0, "text": ""}),
        exchange(f"{URL}dropped", {"size": 900, "text": ""}),
        exchange(f"{URL}unchanged", {"size": 900}, status=304),
        exchange(f"{URL}preflight", {"text": "ok"}, request={"method": "OPTIONS"}),
    )
    _, pages = imported(archive, world, saved("a.har", text.encode()))
    assert {name for name, page in pages.items() if page.partial} == {"size", "length", "limit", "range-a"}
    whole = {name: page.capture.status for name, page in pages.items() if not page.partial}
    assert whole == {"range-b": 200, "marked": 200, "cached": 200, "moved": 301}


def test_a_warc_reply_that_is_not_the_whole_page_never_passes_for_it(archive, world, saved):
    chunked = "Transfer-Encoding: chunked\r\n"
    data = (
        record(f"{URL}marked", b"start", Truncated="time")
        + record(f"{URL}length", b"start", http="Content-Length: 900\r\n")
        + record(f"{URL}chunks", b"5\r\nstart\r\n", http=chunked)
        + record(f"{URL}whole", b"5\r\nwhole\r\n0\r\nServer-Timing: x\r\n\r\n", http=chunked)
        + record(f"{URL}head", b"", http="Content-Length: 900\r\n")
    )
    _, pages = imported(archive, world, saved("a.warc", data))
    partial = {name: bool(page.partial) for name, page in pages.items()}
    assert partial == {"marked": True, "length": True, "chunks": True, "whole": False}


def test_a_phrase_has_not_vanished_from_a_page_that_was_saved_in_part(archive, saved):
    archive.import_(saved("a.warc", record(URL, b"<p>The start. Refunds take ten days.</p>")))
    cut = {"size": 1_300_000, "text": "<p>The start.", "mimeType": "text/html"}
    archive.import_(saved("a.har", har(exchange(URL, cut)).encode()))
    assert "vanished" not in archive.history(URL, find="ten days", provider="local").text()


def test_a_whole_capture_is_preferred_to_a_part_beside_it(archive, saved):
    whole = {"text": "<p>The start. Refunds take ten days.</p>", "mimeType": "text/html"}
    cut = exchange(URL, {"size": 1_300_000, "text": "<p>The start.", "mimeType": "text/html"})
    cut["startedDateTime"] = "2021-05-05T12:00:30+02:00"
    archive.import_(saved("a.har", har(exchange(URL, whole), cut).encode()))
    assert "ten days" in archive.content(URL, provider="local").text()


@pytest.mark.parametrize("text", ["<p>Fees, in full</p>", "four word text here", "true", "café"])
def test_plain_text_that_a_browser_labelled_base64_is_imported_as_it_is(archive, world, saved, text):
    content = {"size": len(text.encode()), "text": text, "encoding": "base64"}
    _, pages = imported(archive, world, saved("a.har", har(exchange(URL, content)).encode()))
    assert (pages[""].body.decode(), pages[""].partial) == (text, None)


def test_half_a_surrogate_pair_costs_a_har_only_that_character(archive, world, saved):
    text = har(exchange(URL, {"text": "HALF"}), exchange(f"{URL}2", {"text": "next"}))
    text = text.replace("HALF", r"a\udc00 \ud83d\ude00 \\udc00")
    _, pages = imported(archive, world, saved("a.har", text.encode()))
    assert (pages[""].body.decode(), pages["2"].body) == ("a? 😀 \\udc00", b"next")


def test_the_tokens_of_a_login_are_not_imported(archive, world, saved):
    token, page = "k3J9xQ7mZp2Lw8Rt5Vb1", "<p>Your orders</p>"
    login = json.dumps({"access_token": token, "name": "harbour"})
    text = har(
        exchange(URL, {"text": f"{page}<script>start('{token}')</script>", "mimeType": "text/html"}),
        exchange(f"{URL}/login", {"text": login, "mimeType": "application/json"}),
    )
    data = (
        record(f"{URL}/api", login.encode()).replace(b"text/html", b"text/json")
        + record(f"{URL}/a?access_token={token}", page.encode())
        + record(f"{URL}/b", page.encode(), http=f"X-CSRFToken: {token}\r\n")
    )
    assert archive.import_([saved("a.har", text.encode()), saved("a.warc", data)]).added == 5
    assert not traces(world.archive_dir, token)
    assert "Your orders" in archive.content(URL, provider="local").text()


def test_a_token_that_follows_another_value_is_not_imported(archive, world, saved):
    token = "k3J9xQ7mZp2Lw8Rt5Vb1"
    page = f'<p>Your orders</p><script>start({{"ID":"1234","token":"{token}"}})</script>'
    visit = har(
        exchange(URL, {"text": page, "mimeType": "text/html"}),
        exchange(f"{URL}/code", {"text": '{"id":"1234","otp":"7k7x7"}', "mimeType": "application/json"}),
    )
    archive.import_(saved("visit.har", visit.encode()))
    assert archive.search("orders").total == 1
    assert not traces(world.archive_dir, token, "7k7x7")


@pytest.mark.parametrize("held_bytes", [10_000, 10**8], ids=["read twice", "held"])
def test_a_token_is_found_wherever_in_a_page_it_lies(archive, world, saved, monkeypatch, held_bytes):
    monkeypatch.setattr(file_captures, "_HELD_BYTES", held_bytes)
    tokens = [random.Random(n).randbytes(8).hex()[: 11 + n % 4 * 2] + "k7" for n in range(32)]
    text = har(
        *(exchange(f"{URL}{n}", {"text": f"<p>{'.' * (n // 4)}{token}"}) for n, token in enumerate(tokens)),
        exchange(URL, {"text": json.dumps({"token": tokens}), "mimeType": "application/json"}),
    )
    assert archive.import_(saved("a.har", text.encode())).added == 33
    assert not traces(world.archive_dir, *tokens)


def test_a_large_import_is_converted_on_other_cores_to_the_same_archive(
    archive, other, world, saved, tmp_path, monkeypatch
):
    pages = [record(f"{URL}{n}", f"<p>page{n} {'word ' * 2_000}".encode()) for n in range(20)]
    pages[6] = record(f"{URL}6/{'folder/' * 200}", b"<a href=a>its text outgrows a batch</a>" * 100)
    revisit = record(f"{URL}9", b"", kind="revisit", date="2016-01-01T00:00:00Z", Refers_To="<urn:a>")
    path = saved("a.warc", b"".join([revisit, *pages, record(URL, b"<p>last", Record_ID="<urn:a>")]))
    alone = other.import_(path)
    monkeypatch.setattr(importing, "_BATCH_BYTES", 50_000)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    assert archive.import_(path) == alone
    assert alone.added == 22
    assert holdings(world.archive_dir) == holdings(tmp_path / "other")
    assert archive.search("page17").total == 1


@pytest.mark.parametrize("processes", [0, 1])
def test_small_pages_with_long_texts_do_not_pile_up_in_memory(saved, processes):
    path = saved("a.warc", record(f"{URL}/{'folder/' * 200}", b"<a href=a>b</a>" * 200) * 5)
    taken = [Taken(found, "a.warc") for found in file_captures.read(path, 10_000)]
    assert [len(batch) for batch in in_batches(taken, 100_000, processes)] == [1] * 5


def test_a_process_that_dies_is_an_error_and_no_end_of_the_results():
    with pytest.raises(PastwebError, match="has ended"):
        list(map_in_processes(os._exit, [1], 1))
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_in_processes(int, ["1", "x"], 1))


@pytest.mark.parametrize("dictionary", ["none", "plain", "compressed"])
def test_a_zstandard_warc_comes_in_around_its_damage(archive, world, saved, dictionary):
    zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    opening, trained = b"", None
    if dictionary != "none":
        trained = zstd.train_dict([record(f"{URL}{n}", b"<p>page</p>" * n) for n in range(200)], 2_000)
        held = zstd.compress(trained.dict_content) if dictionary == "compressed" else trained.dict_content
        opening = b"\x5d\x2a\x4d\x18" + len(held).to_bytes(4, "little") + held
    large = record(f"{URL}3", b"words " * 600_000)
    first, second, *rest = (zstd.compress(one, zstd_dict=trained) for one in (*THREE, large))
    result = archive.import_(saved("a.warc.zst", opening + first + second[:200] + b"".join(rest)))
    assert (result.damaged.count, urls_in(world)) == (1, [f"{URL}{n}" for n in (0, 2, 3)])


MHTML = """From: <Saved by Blink>
Snapshot-Content-Location: https://a.test/fees
Date: Tue, 5 Mar 2024 10:00:00 +0100
MIME-Version: 1.0
Content-Type: multipart/related;
\ttype="text/html";
\tboundary="--cut"

----cut
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable
Content-Location: https://a.test/fees

<meta charset=3D"utf-8"><p>Caf=C3=A9 fees are ten eu=
ros</p>
----cut--
""".replace("\n", "\r\n")
SINGLE_FILE = """<!DOCTYPE html> <html lang=en><!--
 Page saved with SingleFile \n url: https://a.test/fees \n saved date: Tue Mar 05 2024 10:00:00 GMT+0100 (CET)
--><meta charset=utf-8><p>Café fees are ten euros</p>"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.mhtml", MHTML), ("a.html", SINGLE_FILE)], ids=["mhtml", "html"]
)
def test_a_saved_page_comes_in_at_its_own_address_and_time(archive, tmp_path, name, text):
    (folder := tmp_path / "saved").mkdir()
    (folder / name).write_bytes(text.encode())
    (folder / "notes.html").write_text("<p>Not a saved page</p>")
    assert archive.import_(folder).text() == "[local] imported 1 capture(s) from 1 file(s)"
    answer = archive.content("https://a.test/fees", provider="local").text()
    assert "2024-03-05T09:00:00Z" in answer
    assert "Café fees are ten euros" in answer


ONE_PART = MHTML.partition("Content-Type")[0] + MHTML.partition("----cut\r\n")[2].removesuffix(
    "----cut--\r\n"
)


def self_extracting(text):
    file = io.BytesIO()
    file.write(text.replace("lang=en", "data-sfz").partition("<p>")[0].encode() + b"Please wait...<!--")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("frames/0/index.html", "An advert")
        package.writestr("index.html", text)
    return file.getvalue() + b"--></body></html>"


@pytest.mark.parametrize(
    "data",
    [
        ONE_PART.encode(),
        MHTML.encode("utf-8-sig"),
        MHTML.replace("\nContent-Location: https://a.test/fees", "\nContent-Location: cid:a@b").encode(),
        self_extracting(SINGLE_FILE),
    ],
    ids=["one part", "byte order mark", "no address of its own", "self-extracting"],
)
def test_a_saved_page_reads_alike_however_it_was_packed(archive, world, saved, data):
    _, pages = imported(archive, world, saved("page", data))
    assert not pages["https://a.test/fees"].partial
    assert "Café fees are ten euros" in archive.content("https://a.test/fees", provider="local").text()


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("https://a.test/café", "https://a.test/caf%C3%A9"),
        ("=?utf-8?Q?https://a.test/caf=C3=A9?=", "https://a.test/caf%C3%A9"),
        ("=?utf-7?Q?+2D0-?=", "https://saved.invalid/a.mhtml"),
        ("https://a.test/#/terms", "https://a.test/#/terms"),
    ],
)
def test_a_saved_page_is_filed_under_its_own_address(archive, world, saved, written, url):
    archive.import_(saved("a.mhtml", MHTML.replace("https://a.test/fees", written).encode()))
    assert urls_in(world) == [url]
    assert "ten euros" in archive.content(url, provider="local").text()


def test_a_gzip_header_with_several_fields_is_read_across_two_reads(saved, monkeypatch):
    header = b"\x1f\x8b\x08\x0c" + bytes(6) + b"\4\0sl\0\0" + b"crawl.warc\0"
    first, second = (header + gzip.compress(one)[10:] for one in THREE[:2])
    path = saved("a.warc.gz", first + second)
    for within in range(len(header)):
        monkeypatch.setattr("pastweb.warc.stream._READ_BYTES", len(first) + within)
        assert [one.document.capture.url for one in file_captures.read(path, 10_000)] == [
            f"{URL}0",
            f"{URL}1",
        ]


def test_a_zip_gives_every_kind_of_warc_in_it_and_no_litter(archive, world, saved):
    zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    as_by_pzstd = b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd.compress(THREE[1])
    members = {"a.warc": THREE[0], "b.warc.zst": as_by_pzstd, "__MACOSX/._a.warc": b"\0\5\x16\7"}
    assert not archive.import_(saved("a.zip", zipped(members))).exit_code
    assert urls_in(world) == [f"{URL}0", f"{URL}1"]


def test_a_har_is_not_damaged_by_an_aborted_request_or_a_header_that_is_no_text(archive, saved):
    page = exchange(URL, {"text": "hi"}, headers=[("Age", 3), ("Vary", None)])
    result = archive.import_(saved("a.har", har(page | {"response": {}}, page).encode()))
    assert (result.added, result.passed_over, result.exit_code) == (1, {"got no reply": 1}, 0)


def test_an_mhtml_file_that_is_cut_short_is_partial(archive, world, saved):
    _, pages = imported(archive, world, saved("a.mhtml", MHTML[:-25].encode()))
    assert pages["https://a.test/fees"].partial


def test_a_page_saved_by_word_goes_by_its_file_name(archive, shared):
    assert archive.import_(shared / "corpus/office/word-saved.mht").added == 1
    answer = archive.search('"Proin lacinia cursus congue"').text()
    assert "https://saved.invalid/word-saved.mht" in answer
    assert "2012-04-17T15:42:00Z" in answer
