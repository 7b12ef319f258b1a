import pickle
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("distributed")

import fsspec
import psutil
from distributed import Client
from pull.crawl import CRAWL, Crawled, write_crawl
from pull.dask_cluster import dask_cluster
from pull.pulled import hold_site, replays, table
from support.world import COMMAND, free_port
from warcio.archiveiterator import ArchiveIterator

from pastweb.errors import InvalidArgument, NeedsSetup, StoreError, Unavailable
from pastweb.pull.cluster import jobs
from pastweb.pull.cluster.shards import ShardFolder, ShardIndex
from pastweb.testing import Answer
from pastweb.transfer.location import Location


@pytest.fixture
def out(world):
    return world.folder / "out"


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with dask_cluster(2, tmp_path_factory.mktemp("dask")) as (address, _):
        yield address


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_shard_holds_the_text_as_parquet_and_the_bytes_as_warc(archive, wayback, world, out):
    hold_site(wayback, 120)
    assert archive.pull("example.org/*", out=out).read == 120
    assert ("http://example.org/p7", "Page 7", "Text 7.") in table(out, "url, title, trim(text, chr(10))")
    shards = sorted(out.glob("shard-*"))
    assert len(shards) == 3
    for url, offset, length in table(shards[0] / "pages.parquet", "url, warc_offset, warc_length")[:3]:
        with (shards[0] / "records.warc.gz").open("rb") as file:
            file.seek(offset)
            record = next(records := ArchiveIterator(file))
            assert record.rec_headers["WARC-Target-URI"] == url
            assert f"Text {url.rpartition('/p')[2]}.".encode() in record.content_stream().read()
            assert records.get_record_length() == length
    assert not world.archive_dir.exists()


def test_a_rerun_adds_only_what_failed_or_is_new_and_reuses_the_bytes_of_earlier_shards(
    archive, wayback, out
):
    hold_site(wayback, 120)
    wayback.answers(Answer(status=404), under="/web/20190101000000id_/http://example.org/p77", times=1)
    assert archive.pull("example.org/*", out=out).failed == 1
    wayback.holds("http://example.org/copy", "2020", "<title>Page 1</title><p>Text 1.</p>")
    again = archive.pull("example.org/*", out=out, cache=False)
    assert (again.held, again.read, again.repeated, len(replays(wayback))) == (119, 1, 1, 121)
    assert len(set(table(out, "url"))) == len(table(out)) == 121


def test_a_batch_that_is_done_again_writes_and_requests_nothing(archive, wayback, out, monkeypatch):
    hold_site(wayback, 60)
    archive.pull("example.org/*", out=out)
    monkeypatch.setattr(ShardIndex, "holds", lambda self, capture: False)
    assert archive.pull("example.org/*", out=out).exit_code == 0
    assert len(table(out)) == len(replays(wayback)) == 60


def test_a_shard_that_cannot_be_finished_does_not_appear(archive, wayback, out, monkeypatch):
    hold_site(wayback, 10)
    with monkeypatch.context() as patch:
        patch.setattr(ShardFolder, "_rename", lambda *_: open(out / "no" / "room"))  # noqa: PTH123, SIM115
        with pytest.raises(StoreError, match="out: cannot write to"):
            archive.pull("example.org/*", out=out)
    assert not list(out.glob("shard-*"))
    archive.pull("example.org/*", out=out)
    assert len(table(out)) == 10
    assert not (out / ".drafts").exists()


def test_shards_go_to_any_fsspec_url_and_resume_there(archive, wayback, world):
    hold_site(wayback, 60)
    bucket = f"memory://{world.folder.name}/out"
    assert archive.pull("example.org/*", out=bucket).read == 60
    assert archive.pull("example.org/*", out=bucket).held == 60
    assert len(fsspec.filesystem("memory").glob(f"{bucket}/shard-*/*")) == 4


def test_with_a_worker_killed_the_pages_are_those_of_a_single_process(world, crawl, out, tmp_path):
    root, server = crawl
    write_crawl(root, [Crawled(f"https://example.org/{n}", f"<p>Page {n % 700}</p>") for n in range(800)])
    archive, call = world.archive(), {"targets": ["*.example.org"], "index": server.url, "collection": CRAWL}
    archive.pull(**call, out=tmp_path / "single")
    server.requests.clear()
    server.latency_s = 0.005
    with dask_cluster(2, tmp_path) as (address, workers), ThreadPoolExecutor() as pool:
        pulling = pool.submit(archive.pull, **call, out=out, cluster=address)
        wait_until(lambda: len(server.requests) > 240 or pulling.done())
        assert not pulling.done(), pulling.result()
        workers[0].kill()
        result = pulling.result(120)
    assert (result.read + result.repeated, result.exit_code) == (800, 0)
    assert len(table(out)) == 800
    assert table(out) == table(tmp_path / "single")
    assert sorted(path.name for path in out.glob("shard-*")) == sorted(
        path.name for path in (tmp_path / "single").glob("shard-*")
    )


def test_the_pace_holds_across_workers(world, scheduler, out):
    per_second, burst = 25, 8
    wayback = world.stand_in("wayback", replay_per_minute=60 * per_second)
    hold_site(wayback, 100)
    arrivals = []
    wayback.handle(lambda seen: arrivals.append(time.monotonic()))
    assert world.archive().pull("example.org/*", out=out, cluster=scheduler).read == 100
    assert arrivals[-1] - arrivals[0] >= (100 - burst) / per_second


def test_a_pause_met_by_one_worker_bars_all_and_the_submitter(archive, wayback, scheduler, out):
    hold_site(wayback, 800)
    wayback.latency_s = 0.05
    wayback.answers(Answer(status=429, headers={"Retry-After": "3600"}), under="/web/", times=1)
    result = archive.pull("example.org/*", out=out, cluster=scheduler)
    assert (result.failed, result.exit_code) == (0, 1)
    assert result.left >= 700
    assert "rate limited" in result.text()
    assert archive.pull("example.org/*", out=out).read == 0


def test_an_out_that_workers_cannot_see_is_refused(archive, wayback, scheduler):
    hold_site(wayback, 1)
    with pytest.raises(StoreError, match="a worker cannot see"):
        archive.pull("example.org/*", out="memory://only-here", cluster=scheduler)


def test_a_local_cluster_listens_on_loopback_alone_and_says_nothing(world, wayback, out):
    hold_site(wayback, 120)
    wayback.latency_s = 0.1
    words = [*COMMAND, "pull", "example.org/*", "--cluster", "local", "--out", out]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: replays(wayback) or process.poll() is not None)
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        listening = [one.laddr.ip for p in family for one in p.net_connections() if one.status == "LISTEN"]
        text, log = process.communicate(timeout=120)
    assert set(listening) == {"127.0.0.1"}
    assert (process.returncode, log) == (0, "")
    assert "120 read" in text
    assert len(table(out)) == 120


def test_a_scheduler_that_is_not_there_is_named(archive, wayback, out, monkeypatch):
    monkeypatch.setattr(jobs, "_CONNECT_WITHIN_S", 0.5)
    hold_site(wayback, 1)
    with pytest.raises(Unavailable, match=r"the cluster at tcp://127.0.0.1:\d+ failed"):
        archive.pull("example.org/*", out=out, cluster=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cluster": "local"}, "out: is required"),
        ({"cluster": "4", "out": "shards"}, "cluster: expected local"),
        ({"cluster": "tcp://127.0.0.1:port", "out": "shards"}, "cluster: expected local"),
        ({"out": "nowhere://shards"}, "out: 'nowhere://shards' cannot be used"),
    ],
)
def test_a_wrong_destination_is_refused_before_any_request(archive, wayback, arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        archive.pull("example.org/*", **arguments)
    assert not wayback.requests


def test_a_missing_extra_gets_install_advice(archive, out, monkeypatch):
    monkeypatch.setattr("pastweb.transfer.database.find_spec", lambda name: None)
    for arguments in ({"out": out}, {"index": out}):
        with pytest.raises(NeedsSetup, match=r'pip install "\.\[cluster\]"'):
            archive.pull("example.org/*", **arguments)


def test_a_scheduler_is_sent_no_key_or_login(world, wayback, scheduler, out, monkeypatch):
    hold_site(wayback, 1)
    world.configure(web_search={"url": "http://me:hunter2@127.0.0.1:9"})
    monkeypatch.setenv("PERMA_CC_API_KEY", "hunter2")
    sent, submit = [], Client.submit

    def watched(client, *arguments, **options):
        sent.append(pickle.dumps(arguments))
        return submit(client, *arguments, **options)

    monkeypatch.setattr(Client, "submit", watched)
    assert world.archive().pull("example.org/*", out=out, cluster=scheduler).read == 1
    assert [b"hunter2" in one for one in sent] == [False]


def test_the_password_in_a_url_stays_on_this_machine():
    sent = pickle.dumps(Location("memory://me:hunter2@host/out", "out"))
    assert b"memory://me@host/out" in sent
