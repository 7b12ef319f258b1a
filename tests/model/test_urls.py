import pytest

from pastweb.model import urls
from pastweb.model.target import parse_target


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.Example.com/A/?b&a", "com,example)/a?a&b"),
        ("http://ann@example.com:80", "com,example)/"),
        ("http://example.com:8080/%7Ea//b", "com,example:8080)/~a/b"),
        ("http://bücher.example/", "example,xn--bcher-kva)/"),
        ("http://a.test\\@b.test/", "test,a)/@b.test"),
    ],
)
def test_keys_are_those_of_archives_for_the_url_that_a_browser_would_open(url, key):
    assert urls.surt(url) == key


@pytest.mark.parametrize(
    ("text", "url", "scope"),
    [
        ("example.com", "http://example.com/", "exact"),
        ("example.com:8080/a#top", "http://example.com:8080/a", "exact"),
        ("example.com/find?q=*", "http://example.com/find?q=*", "exact"),
        ("example.com/docs/*", "http://example.com/docs/", "prefix"),
        ("*.example.com", "http://example.com/", "domain"),
    ],
)
def test_a_target_is_taken_as_typed(text, url, scope):
    target = parse_target(text)
    assert (target.url, target.scope) == (url, scope)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("http://www.a.test/x/", "https://a.test/x", True),
        ("http://a.test/%7Ex?b=1&a=c+d", "http://a.test/~x?a=c%20d&b=1", True),
        ("http://a.test/?u=http%3a%2f%2fb", "http://a.test/?u=http://b", True),
        ("http://a.test/watch?v=aBcD", "http://a.test/watch?v=AbCd", False),
        ("http://a.test/?q=c%2B%2B", "http://a.test/?q=c++", False),
        ("http://a.test/?q=a%26b", "http://a.test/?q=a&b", False),
        ("http://a.test/a%2Fb", "http://a.test/a/b", False),
        ("http://a.test/?n=1&n=2", "http://a.test/?n=2&n=1", False),
        ("http://www2.a.test/", "http://www.a.test/", False),
    ],
)
def test_pages_that_share_an_index_key_are_told_apart(one, other, is_same):
    assert urls.is_same_page(one, other) is is_same


def test_a_shared_host_is_many_sites():
    assert urls.is_same_site("news.example.co.uk", "shop.example.co.uk")
    assert not urls.is_same_site("alice.github.io", "bob.github.io")
    assert not urls.is_same_site("10.0.1.1", "10.9.1.1")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("me:pw@a.test/x", "a.test/x"),
        ("s3://me:pw@bucket/x", "s3://bucket/x"),
        (
            "https://archive.test/web/2019/http://me:pw@a.test/",
            "https://archive.test/web/2019/http://a.test/",
        ),
        ("https://a.test/@me?to=http://you@b.test", "https://a.test/@me?to=http://you@b.test"),
    ],
)
def test_credentials_are_left_out_and_nothing_else(written, shown):
    assert urls.without_credentials(written) == shown
