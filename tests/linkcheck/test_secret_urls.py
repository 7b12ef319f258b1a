"""A URL that holds a secret reaches no public archive, by any way, unless one is named."""

from contextlib import suppress

import pytest

from pastweb.errors import InvalidArgument, NoAnswer, NothingToRead
from pastweb.model.secrets import has_secret
from pastweb.testing import Answer

RANDOM = "9f86d081884c7d659a2f"


@pytest.mark.parametrize(
    "rest",
    [
        *("?X-Amz-Signature=ab12", "?a=1&access_token=abc", "?sv=1&sig=a%2Bb", "?api-key=k", "?pwd=otter"),
        *(f"?key={RANDOM}", f"?code={RANDOM}", f";jsessionid={RANDOM}", f"?session={RANDOM}"),
        *("?user%5Bpassword%5D=otter", "?next=https%3A%2F%2Fb.test%2F%3Ftoken%3Dabc", "?to=/a?token=abc"),
        *(f"reset-password/{RANDOM}", "f/eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2ln"),
    ],
)
def test_a_secret_is_seen(rest):
    assert has_secret(f"https://a.test/{rest}")


@pytest.mark.parametrize(
    "rest",
    [
        *("?page_token=2", f"?pageToken={RANDOM}", "?key=about", "?author=x", "?auth=smith", "?token="),
        *("?session=2019", "?code=NL", f"?id={RANDOM}", f"commit/{RANDOM}", "?q=password", "?secret=false"),
        *("?keyword=token", "?design=a", "reset/how-to-reset-a-router-2019", "?signature=1"),
    ],
)
def test_an_ordinary_url_is_not_private(rest):
    assert not has_secret(f"https://a.test/{rest}")


@pytest.mark.parametrize(
    "url",
    [f"http://a.test/f?access_token={RANDOM}", f"http://wiki.corp/{RANDOM}", f"http://a.onion/{RANDOM}"],
)
def test_no_operation_sends_it(wayback, archive, write, monkeypatch, url):
    monkeypatch.setenv("IA_ACCESS_KEY", "a")
    monkeypatch.setenv("IA_SECRET_KEY", "b")
    for call in (
        *(archive.snapshots, archive.content, archive.history, archive.save, archive.pull),
        lambda url: archive.diff(url, before="2019", after="2020"),
        lambda url: archive.pull(file=str(write(url))),
    ):
        with suppress(InvalidArgument, NoAnswer, NothingToRead):
            call(url)
    assert wayback.requests == []


def test_links_sends_no_dead_one(world, wayback, names, write):
    names["archive.test"] = "127.0.0.1"
    server = world.server()
    world.service("wayback", url=server.url.replace("127.0.0.1", "archive.test"))
    [link] = world.archive().links(write(f"http://gone.test/a?access_token={RANDOM}")).links
    assert (link.state, link.archives_asked) == ("dead", False)
    assert not [seen for seen in server.requests if RANDOM in seen.target]


def test_a_redirect_to_one_is_taken_to_no_other_archive(world, wayback):
    city = world.stand_in("city")
    target = f"http://files.test/f?X-Amz-Signature={RANDOM}"
    snapshot = city.holds("http://a.test/f", "2019", status=302, headers={"Location": target})
    archive = world.archive()
    for call in (archive.content, archive.history, archive.pull):
        for asked in ("http://a.test/f", snapshot):
            with suppress(NoAnswer, NothingToRead):
                call(asked)
    assert not [seen for seen in wayback.requests if RANDOM in seen.target]


def test_an_entry_that_ended_at_one_stays_at_home(site, wayback, archive):
    site.handle(lambda seen: Answer("<p>Accounts") if seen.path == "/f" else None)
    kept = archive.fetch(site.serve("/", Answer("", 302, {"Location": f"/f?token={RANDOM}"})))
    archive.history(kept.id)
    assert wayback.requests == []
