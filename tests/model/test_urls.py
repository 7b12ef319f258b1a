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
