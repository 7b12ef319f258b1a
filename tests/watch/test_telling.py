import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from support.world import COMMAND

from pastweb import ConfigError, InvalidArgument
from pastweb.testing import Answer

ATOM = "{http://www.w3.org/2005/Atom}"


def entries(feed):
    return ElementTree.parse(feed).findall(f"{ATOM}entry")


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_failed_delivery_is_made_by_a_later_pass_and_only_where_it_failed(world, check, terms, inboxes):
    check(notify=True)
    inboxes[0].is_down = True
    terms.says("Mooring is dear.")
    ran = world.run("watch", terms.url, "--notify")
    assert ran.returncode == 1
    assert "URL 1 of PASTWEB_NOTIFY" in ran.stderr
    assert b"s3cr3t" not in (ran.stdout + ran.stderr).encode() + all_bytes(world.folder)
    check("Mooring is free.", notify=True)
    inboxes[0].is_down = False
    assert [check(notify=True).is_news for _ in range(2)] == [False, False]
    assert inboxes[0].messages == inboxes[1].messages
    first, second = (one["message"] for one in inboxes[0].messages)
    assert "{+dear+}" in first
    assert "{+free+}" in second


def test_a_wrong_notify_url_is_refused_without_being_shown(check, monkeypatch):
    monkeypatch.setenv("PASTWEB_NOTIFY", "nosuch://s3cr3t")
    with pytest.raises(ConfigError, match="URL 1") as refusal:
        check(notify=True)
    assert "s3cr3t" not in str(refusal.value)


def test_a_change_survives_a_kill(world, check, terms, inboxes):
    check(notify=True)
    terms.says("Mooring is dear.")
    is_sending = threading.Event()

    @inboxes[0].handle
    def hang_once(seen):
        if not is_sending.is_set():
            is_sending.set()
            return Answer(status=0, delay_s=60)
        return None

    with subprocess.Popen([*COMMAND, "watch", terms.url, "--notify"]) as process:
        assert is_sending.wait(60)
        process.kill()
    assert [one.after for one in check(notify=True).changes] == ["Mooring is dear."]
    assert not check(notify=True).is_news
    assert [len(inbox.messages) for inbox in inboxes] == [1, 1]


def test_news_that_could_not_be_printed_is_printed_by_the_next_pass(world, check, terms):
    check()
    terms.says("Mooring is dear.")
    with subprocess.Popen([*COMMAND, "watch", terms.url], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert "{+dear+}" in world.run("watch", terms.url).stdout


def test_passes_at_once_tell_a_change_once(world, archive, check, terms, site, inboxes):
    check(notify=True)
    terms.says("Mooring is dear.")
    site.latency_s = 0.5
    with ThreadPoolExecutor() as pool:
        commands = [pool.submit(lambda: world.run("watch", terms.url, "--notify").stdout) for _ in range(2)]
        calls = [pool.submit(lambda: archive.watch(terms.url, notify=True).text()) for _ in range(2)]
    assert sum(bool(one.result()) for one in commands + calls) == 1
    assert len(inboxes[0].messages) == 1


def test_a_pass_by_hand_does_not_use_up_another_jobs_news(check, inboxes):
    check(notify=True)
    assert check("Mooring is dear.").is_news
    check(notify=True)
    assert len(inboxes[0].messages) == 1


def test_the_feed_has_an_entry_for_each_change_with_the_pages_words_as_text(world, check):
    feed = world.folder / "news.xml"
    check(feed=feed)
    assert entries(feed) == []
    for passage in ("Mooring is dear.", "Use &lt;script&gt; &amp; \x0b\uffff]]> here.", None):
        check(*filter(None, [passage]), feed=feed)
    newest, oldest = entries(feed)
    content = newest.find(f"{ATOM}content")
    assert (content.get("type"), len(content)) == ("text", 0)
    assert "<script> &" in content.text
    assert "{+dear+}" in oldest.findtext(f"{ATOM}content")
    assert newest.findtext(f"{ATOM}id") != oldest.findtext(f"{ATOM}id")


def test_another_file_is_never_overwritten_by_the_feed(world, check):
    (notes := world.folder / "notes.txt").write_text("mine")
    with pytest.raises(InvalidArgument, match="left alone"):
        check(feed=notes)
    assert notes.read_text() == "mine"


def test_a_feed_under_an_unknown_home_is_a_wrong_call(check):
    with pytest.raises(InvalidArgument, match="cannot be written"):
        check(feed="~no-such-user/news.xml")


def test_every_repeats_the_pass(terms):
    words = [*COMMAND, "watch", terms.url, "--every", "1s", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        states = [json.loads(process.stdout.readline())["pages"][0]["state"] for _ in range(2)]
        process.kill()
    assert states == ["first", "unchanged"]


@pytest.mark.parametrize("by", ["url", "site", "id"])
def test_forget_leaves_no_trace_of_a_watched_page(world, archive, check, terms, site, inboxes, by):
    first = check(notify=True)
    inboxes[0].is_down = True
    check("Mooring is dear.", notify=True)
    archive.forget({"url": terms.url, "site": f"{site.url}/*", "id": first.after}[by], yes=True)
    assert [path.name for path in (world.archive_dir / ".watch").iterdir() if path.stat().st_size] == []
    assert by == "id" or b"/terms" not in all_bytes(world.archive_dir)


def test_forget_takes_the_record_of_a_page_that_was_never_kept(world, archive, check, terms):
    check(Answer(status=0))
    assert archive.forget(terms.url, yes=True).watches == 1
    assert b"/terms" not in all_bytes(world.archive_dir)
