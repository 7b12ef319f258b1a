import json
from datetime import timedelta

import pytest

from pastweb.live import fetch
from pastweb.model import times
from pastweb.testing import Answer

PROSE = "".join(
    f"<p>Rule {name} of the harbour says that every vessel keeps to the marked channel, "
    f"and that its master answers for the {name} crew while they are ashore.</p>"
    for name in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel")
)


class Terms:
    """A live page, whose passages a test sets."""

    def __init__(self, site):
        self._site = site
        self.says("Mooring is free.")

    def says(self, *passages, aside=""):
        own = "".join(f"<p>{passage}</p>" for passage in passages)
        self.answers(f"<title>Terms</title><main><h1>Terms</h1>{own}{PROSE}</main><aside>{aside}</aside>")

    def answers(self, answer):
        self.url = self._site.serve("/terms", answer)


@pytest.fixture
def terms(site, monkeypatch):
    monkeypatch.setattr(fetch, "_PER_MINUTE", 0)
    return Terms(site)


@pytest.fixture
def check(archive, terms):
    """One pass, after which the page says these passages, or gives this answer."""

    def run(*passages, **options):
        if passages and isinstance(passages[0], Answer):
            terms.answers(passages[0])
        elif passages:
            terms.says(*passages)
        (page,) = archive.watch(terms.url, **options).pages
        return page

    return run


@pytest.fixture
def next_day(monkeypatch):
    def move_on():
        now = times.now() + timedelta(days=1)
        monkeypatch.setattr(times, "now", lambda: now)

    return move_on


@pytest.fixture
def inboxes(world, monkeypatch):
    """Two services for Apprise. Each has `messages`, and takes none while `is_down`."""
    servers = [world.server(), world.server()]
    for server in servers:
        server.messages, server.is_down = [], False

        def take(seen, server=server):
            server.messages += [] if server.is_down else [json.loads(seen.body)]
            return Answer("", 500 if server.is_down else 200)

        server.handle(take)
    monkeypatch.setenv("PASTWEB_NOTIFY", " ".join(f"json://{one.host}/s3cr3t" for one in servers))
    return servers
