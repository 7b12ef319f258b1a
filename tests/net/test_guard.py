import pytest

from pastweb.errors import NoAnswer
from pastweb.model.urls import is_public_address
from pastweb.net.guard import names_host
from pastweb.testing import Answer


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fc00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_these_addresses_are_not_public(address):
    assert not is_public_address(address)


def test_ordinary_addresses_are_public():
    assert is_public_address("93.184.216.34")
    assert is_public_address("2606:2800:220:1::1")


@pytest.mark.parametrize(
    ("entry", "url", "is_named"),
    [
        ("wiki.corp", "https://WIKI.corp.:8443/", True),
        ("wiki.corp:80", "http://wiki.corp/", True),
        ("wiki.corp:80", "https://wiki.corp/", False),
        ("wiki.corp", "http://wiki.corp.example/", False),
        ("[::1]", "http://[::1]:81/", True),
        ("[::1]:80", "http://[::1]:81/", False),
    ],
)
def test_an_allowed_host_is_that_host_alone(entry, url, is_named):
    assert names_host(entry, url) == is_named


def test_an_archive_cannot_redirect_a_request_to_another_private_address(world, wayback):
    other = world.server()
    wayback.answers(Answer(status=302, headers={"Location": other.url}))
    with pytest.raises(NoAnswer, match="not a public address"):
        world.archive().snapshots("example.org")
    with pytest.raises(NoAnswer, match="wayback: refused"):
        world.archive().content("example.org")
    assert not other.requests


def test_proxy_variables_are_honoured_and_open_no_way_round_the_guard(world, site, monkeypatch):
    proxy, hidden = world.server(), world.server()
    proxy.handle(lambda seen: Answer(f"<p>By proxy: {seen.target}</p>"))
    monkeypatch.setenv("http_proxy", proxy.url)
    assert f"By proxy: {site.url}/a" in world.archive().fetch(f"{site.url}/a", format="text").text()
    with pytest.raises(NoAnswer, match="not a public address"):
        world.archive().fetch(hidden.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    world.archive().fetch(site.url)
    assert (len(proxy.requests), len(site.requests)) == (1, 1)
