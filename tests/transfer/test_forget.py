import asyncio
import errno
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from store.pages import HTML, MAX_BYTES, day, foreign_line, page
from support.world import COMMAND
from transfer.files import holdings, traces, via

from pastweb.errors import StoreError
from pastweb.model.document import BYTES_FROM
from pastweb.model.entry import Search
from pastweb.model.target import parse_target
from pastweb.progress import no_progress
from pastweb.store import swap
from pastweb.store.forget import delete, delete_now
from pastweb.store.forget_plan import ForgetPlan, ForgetScope
from pastweb.store.store import Store
from pastweb.transfer.verify import Verifier


def left(world, ids):
    held = holdings(world.archive_dir)
    return {name for name, id in ids.items() if id in held}


def test_without_yes_it_only_shows_what_would_go(archive, world, ids):
    text = archive.forget("a.test/fees").text()
    assert text.startswith('[local] would forget 3 capture(s) for "a.test/fees"')
    assert f"2024-03-02T12:00:00Z [fetch] {ids['changed']} https://a.test/fees" in text
    assert left(world, ids) == set(ids)
    assert "*.a.test covers the whole site" in archive.forget("a.test").text()


@pytest.mark.parametrize(
    ("target", "gone", "words"),
    [
        ("http://www.a.test/fees", {"first", "changed", "back"}, ["harbour", "pilot", "/fees"]),
        ("*.b.test", {"moved", "cut"}, ["b.test", "b-test", "test,b", "moved", "hop.test"]),
        ("b.test/docs/*", {"cut"}, ["docs/cut"]),
        ("b.test/old", {"moved"}, ["/old", "moved"]),
        ("b.test/new", {"moved"}, ["/new", "moved"]),
        ("hop.test/x", set(), ["hop.test", "test,hop"]),
        (
            "app.test",
            {"browsed", "api", "script", "screenshot"},
            ["app.test", "api reply", "scripted", "PNG"],
        ),
        ("*.cdn.test", {"script"}, ["scripted"]),
        ("back", {"first", "back"}, ["harbour"]),
        ("search", {"search"}, ["tide"]),
    ],
)
def test_no_byte_is_left_and_all_else_is(archive, world, store, ids, target, gone, words):
    assert store.search(Search("fees")).hits
    assert all(traces(world.archive_dir, word) for word in words)
    assert archive.forget(ids.get(target, target), yes=True).is_done
    assert not traces(world.archive_dir, *words)
    assert left(world, ids) == set(ids) - gone
    assert not {hit.id for hit in store.search(Search("-nothing", limit=99)).hits} & {
        ids[name] for name in gone
    }
    assert archive.verify().exit_code == 0


def test_it_clears_what_was_read_from_a_public_archive_and_its_listing(wayback, archive, world):
    wayback.holds("https://private.test/secret-path", at="2019-03-01", body="<p>secret words</p>")
    archive.snapshots("private.test/secret-path")
    archive.content("private.test/secret-path")
    assert traces(world.cache_dir, "secret")
    assert archive.forget("private.test/secret-path", yes=True).captures
    assert not traces(world.archive_dir, "secret", "private") + traces(world.cache_dir, "secret", "private")


def test_a_revisit_that_stays_is_given_the_bytes(archive, store):
    store.keep(via(page("https://a.test/", "shared", day(1)), "https://short.test/1"), "fetch")
    stay = [store.keep(page("https://a.test/", "shared", day(number)), "fetch").id for number in (2, 3)]
    assert stay[0] in archive.forget("short.test/1", yes=True).text()
    assert all(b"shared" in store.document(id).body for id in stay)
    assert archive.verify().exit_code == 0


def test_a_page_that_pull_did_not_request_keeps_no_trace_of_the_one_that_it_did(archive, world, store):
    secret = page("https://a.test/?key=s3cret", "shared", day(1), provider="wayback")
    headers = (*HTML, (BYTES_FROM, secret.capture.snapshot))
    repeats = [
        page("https://a.test/open", "shared", day(n), provider="wayback", headers=headers) for n in (2, 3)
    ]
    store.keep_many([secret, *repeats], "capture")
    assert '"https://a.test/open"' in archive.forget(secret.capture.url, yes=True).text()
    assert not traces(world.archive_dir, "s3cret")
    assert "not requested" in archive.list().text()
    assert archive.verify().exit_code == 0


@pytest.mark.parametrize(
    ("target", "gone", "stays"),
    [
        ("a.test/?q=c%2B%2B", "a.test/?q=c%2B%2B", "a.test/?q=c++"),
        ("a.test/Docs/*", "a.test/Docs/1", "a.test/docs/1"),
        ("*.www2.a.test", "www2.a.test/", "a.test/"),
        ("a.test/app#/terms", "a.test/app#/terms", "a.test/app"),
    ],
)
def test_another_page_under_the_same_index_key_stays(archive, store, target, gone, stays):
    store.keep_many([page(f"https://{address}", address) for address in (gone, stays)], "fetch")
    archive.forget(target, yes=True)
    assert [entry.source for entry in archive.list().entries] == [f"https://{stays}"]


def files_of(world):
    paths = [*world.archive_dir.glob("*.jsonl"), *world.archive_dir.glob(".index/text-*/*.idx")]
    return {path: path.read_bytes() for path in [*paths, *world.archive_dir.glob("warc/*")]}


def test_a_target_that_matches_nothing_touches_nothing(archive, world, ids):
    archive.search("fees")
    before = files_of(world)
    assert "nothing to forget" in archive.forget("a.test/absent", yes=True).text()
    assert files_of(world) == before


def test_a_call_that_fails_says_that_nothing_was_forgotten(archive, world, ids, monkeypatch):
    monkeypatch.setattr(swap, "sync", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    with pytest.raises(StoreError, match=r"nothing was forgotten: .* the disk is full"):
        archive.forget("a.test/fees", yes=True)
    assert left(world, ids) == set(ids)


def test_a_page_that_was_only_listed_leaves_the_cache(wayback, archive, world):
    wayback.holds("https://private.test/secret-path", at="2019-03-01", body="words")
    archive.snapshots("private.test/secret-path")
    archive.forget("private.test/secret-path", yes=True)
    assert not traces(world.cache_dir, "secret")


@pytest.mark.parametrize(("step", "is_done"), [("_draft", False), ("_put_in_place", True)])
def test_an_interrupted_call_touches_nothing_or_finishes(world, store, ids, monkeypatch, step, is_done):
    store.search(Search("fees"))
    before, original, scope = files_of(world), getattr(swap, step), ForgetScope(parse_target("a.test/fees"))

    async def interrupted():
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        async def cancel():
            if not task.cancelling():
                task.cancel()
            await asyncio.sleep(0.01)

        def interrupting(*arguments):
            asyncio.run_coroutine_threadsafe(cancel(), loop).result()
            return original(*arguments)

        monkeypatch.setattr(swap, step, interrupting)
        with suppress(asyncio.CancelledError):
            return await delete(store, world.cache_dir, scope, no_progress)
        return None

    assert bool(asyncio.run(interrupted())) == is_done
    assert (files_of(world) == before) != is_done
    assert (ids["first"] in holdings(world.archive_dir)) != is_done


@pytest.mark.skipif(sys.platform != "linux", reason="asks /proc which files are open")
def test_an_idle_server_stands_in_the_way_of_neither_forget_nor_rebuild(
    archive, world, store, ids, monkeypatch
):
    def refusing(function):
        """As Windows does."""

        def step(path, *arguments, dir_fd=None, **options):
            whole = Path(f"/proc/self/fd/{dir_fd}").resolve() / path if dir_fd else path
            held = Path("/proc/self/maps").read_text() + " ".join(
                map(os.path.realpath, Path("/proc/self/fd").iterdir())
            )
            if str(whole) in held:
                raise PermissionError(errno.EACCES, "it is being used by another process")
            return function(path, *arguments, **options, **({"dir_fd": dir_fd} if dir_fd else {}))

        return step

    monkeypatch.setattr("pastweb.store.idle.IDLE_S", 0.2)
    for name in ("rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert store.search(Search("harbour")).hits
    assert archive.rebuild().entries
    assert store.search(Search("harbour")).hits
    archive.forget("a.test/fees", yes=True)
    assert not traces(world.archive_dir, "harbour")
    assert not store.search(Search("harbour")).hits


def test_an_entry_passes_to_a_sighting_that_stays(archive, world, store):
    store.keep(via(page("https://gone.test/", "same", day(1)), "https://a.test/"), "fetch")
    stays = store.keep(page("https://a.test/", "same", day(2)), "fetch").id
    archive.forget("gone.test", yes=True)
    assert not traces(world.archive_dir, "gone.test")
    assert stays in archive.search("same").text()
    assert archive.verify().exit_code == 0


def test_a_browsed_page_that_came_as_text_takes_its_api_replies_along(archive, ids, other, tmp_path):
    archive.export(tmp_path / "a.jsonl")
    other.import_(tmp_path / "a.jsonl")
    other.forget("app.test", yes=True)
    assert not traces(tmp_path / "other", "api reply")


def test_a_snapshot_url_is_answered_with_what_to_give_instead(archive, ids):
    text = archive.forget("https://web.archive.org/web/20240308120000/https://c.test/").text()
    assert "give https://c.test/ or an entry id" in text


def test_others_can_write_while_it_shows_what_would_go(archive, store, ids, monkeypatch):
    spread, kept = ForgetPlan._spread, []
    monkeypatch.setattr("pastweb.store.folder._LOCK_WAIT_S", 0)

    def writing(plan):
        kept.append(store.keep(page("https://late.test/", "late"), "fetch"))
        spread(plan)

    monkeypatch.setattr(ForgetPlan, "_spread", writing)
    assert len(archive.forget("a.test/fees").captures) == 3
    assert store.holds(kept[0].id)


def test_records_may_be_on_another_disk(archive, world, ids, monkeypatch):
    rename = os.replace

    def within_one_disk(old, new):
        if (Path(old).parent.name == "warc") != (Path(new).parent.name == "warc"):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(old, new)

    monkeypatch.setattr(os, "replace", within_one_disk)
    archive.forget("a.test/fees", yes=True)
    assert left(world, ids) == set(ids) - {"first", "changed", "back"}


def test_other_programs_lines_go_or_stay_byte_for_byte(archive, world):
    world.archive_dir.mkdir()
    stays = foreign_line("https://b.test/", "stays") + b"not json\r\n"
    torn = foreign_line("https://a.test/", "secret too")[:-30] + b"\n"
    (path := world.archive_dir / "2020.jsonl").write_bytes(
        foreign_line("https://a.test/", "secret") + torn + stays
    )
    result = archive.forget("a.test", yes=True)
    assert path.read_bytes() == stays
    assert (len(result.captures), result.damaged, result.unread.count) == (1, 1, 1)


def test_a_damaged_record_of_the_page_goes_too(archive, world, store):
    store.keep(page("https://a.test/", "secret " * 50), "fetch")
    path = next(world.archive_dir.glob("warc/*"))
    path.write_bytes(path.read_bytes()[:-5])
    assert archive.forget("a.test", yes=True).damaged == 1
    assert not path.exists()


def test_a_line_that_another_program_appends_meanwhile_is_kept(archive, world, ids, monkeypatch):
    path, put_in_place = next(world.archive_dir.glob("*-b-test.jsonl")), swap._put_in_place

    def appending(draft, target, *rest):
        if target == path:
            path.write_bytes(path.read_bytes() + foreign_line("https://late.test/", "late"))
        put_in_place(draft, target, *rest)

    monkeypatch.setattr(swap, "_put_in_place", appending)
    archive.forget("*.b.test", yes=True)
    assert path.read_bytes() == foreign_line("https://late.test/", "late")


def test_away_from_a_terminal_the_command_needs_yes(world, ids):
    refused = world.run("forget", "a.test/fees", input="y\n")
    assert (refused.returncode, left(world, ids)) == (2, set(ids))
    assert "would forget 3" in refused.stdout
    assert "--yes" in refused.stderr
    assert "forgot 3" in world.run("forget", "a.test/fees", "--yes").stdout


@pytest.mark.skipif(os.name != "posix", reason="uses a pseudo-terminal")
@pytest.mark.parametrize(("answer", "code", "count"), [(b"y\n", 0, 10), (b"\n", 1, 13)])
def test_at_a_terminal_the_command_asks(world, ids, answer, code, count):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    ran = subprocess.run([*COMMAND, "forget", "a.test/fees"], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "would forget 3" in ran.stderr
    assert (ran.returncode, len(left(world, ids))) == (code, count)


def test_other_processes_write_and_read_meanwhile(archive, world, store, ids):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "store.writer", "share", str(world.archive_dir), "w1", "60"]

    def read_until_done():
        while writer.poll() is None:
            assert b"moved" in store.document(ids["moved"]).body
            assert store.search(Search("moved")).hits

    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as writer,
        ThreadPoolExecutor() as pool,
    ):
        reader, acknowledged = pool.submit(read_until_done), []
        for number, line in enumerate(writer.stdout):
            acknowledged += line.split()
            if number % 6 == 0:
                store.keep(page("https://host0.test/secret", f"secret {number}"), "fetch")
                assert len(archive.forget("host0.test/secret", yes=True).captures) == 1
        reader.result()
    assert writer.returncode == 0
    assert set(holdings(world.archive_dir)) == {*acknowledged, *ids.values()}
    assert not traces(world.archive_dir, "secret")


class Killed(BaseException):
    pass


@contextmanager
def killed_after(steps):
    """Past that many steps on disk every one fails, so no clean-up runs, as after a kill."""
    remaining = [steps]

    def counted(function):
        def step(*arguments, **options):
            remaining[0] -= 1
            if remaining[0] < 0:
                raise Killed
            return function(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("fsync", "replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, counted(getattr(os, name)))
        yield


def forget(store, url):
    scope = ForgetScope(parse_target(url))
    delete_now(store, store.folder / "no cache", scope, lambda: None, lambda label, done, total: None)


def flaws_in(folder):
    return Verifier(MAX_BYTES, lambda label, done, total: None).check_archive(folder).flaws.first


def test_a_kill_at_any_step_forgets_all_or_nothing(tmp_path):
    outcomes = []
    for steps in range(100):
        store = Store(folder := tmp_path / str(steps), MAX_BYTES)
        addresses = ("https://a.test/", "https://x.a.test/", "https://b.test/")
        store.keep_many([page(url, "text", day(1)) for url in addresses], "fetch")
        with killed_after(steps):
            forget(store, "*.a.test")
            break
        store.close()
        outcomes.append(len(holdings(folder)))
        assert not flaws_in(folder)
        assert bool(traces(folder, "a.test")) == (outcomes[-1] == 3)
    assert outcomes == sorted(outcomes, reverse=True)
    assert set(outcomes) == {3, 1}


URLS = st.sampled_from(["https://a.test/1", "https://a.test/2", "https://b.test/"])
ACTIONS = st.one_of(
    st.tuples(st.just("write"), URLS, URLS, st.sampled_from(["one", "two"])),
    st.tuples(st.just("write"), URLS, URLS, st.just("one")),
    st.tuples(st.just("forget"), URLS),
    st.tuples(st.just("rebuild")),
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(ACTIONS, st.none() | st.integers(0, 14)), min_size=4, max_size=12))
def test_any_interleaving_keeps_every_acknowledged_entry_that_was_not_forgotten(history):
    acknowledged, perhaps_forgotten, forgotten = {}, set(), set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, ((action, *arguments), steps) in enumerate(history):
            store = Store(folder, MAX_BYTES)
            with killed_after(10_000 if steps is None else steps):
                if action == "write":
                    asked, served, text = arguments
                    document = via(page(served, text, day(number + 1)), *{asked} - {served})
                    acknowledged[store.keep(document, "fetch").id] = ({asked, served}, document.body)
                elif action == "forget":
                    named = {id for id, (addresses, _) in acknowledged.items() if arguments[0] in addresses}
                    perhaps_forgotten |= named
                    forget(store, arguments[0])
                    forgotten |= named
                else:
                    store.rebuild()
            store.close()
        held = holdings(folder)
        assert set(acknowledged) - perhaps_forgotten <= set(held)
        assert not forgotten & set(held)
        assert all(held[id].body == body for id, (_, body) in acknowledged.items() if id in held)
        assert not flaws_in(folder)
