import pytest
from text.pages import document

from pastweb.query.judge import judge

PROSE = "<p>The harbour board met on Tuesday and agreed, after a long debate, to raise the mooring fees."
MENU = "".join(f"<li><a href=/{number}>Section {number}</a>" for number in range(100))


def kind(body=PROSE, **facts):
    flaw = judge(document(body, **facts))
    return flaw and flaw.kind


def test_a_status_gives_an_error_or_a_redirect():
    assert str(judge(document(PROSE, status=404))) == "error (status 404 Not Found)"
    assert [kind(status=status) for status in (200, None, 302, 403, 599)] == [
        None,
        None,
        "redirect",
        "error",
        "error",
    ]
    assert kind("<title>Just a moment...</title>", status=403) == "bot check"


@pytest.mark.parametrize(
    ("asked", "served", "where"),
    [
        ("http://a.test/story", "http://a.test/oops", "an error page"),
        ("http://a.test/story", "http://a.test/errors/404.aspx?from=story", "an error page"),
        ("http://a.test/story", "https://www.a.test/", "the home page"),
        ("http://a.test/?p=12", "http://a.test/en/index.html", "the home page"),
        ("http://a.test/story", "http://b.test/welcome", "another site"),
        ("http://a.co.uk/", "http://b.co.uk/", "another site"),
        ("http://a.test/story", "https://www.a.test/story/", None),
        ("http://a.test/story.php?id=1", "http://news.a.test/2019/fees-rise", None),
        ("http://a.test/story.html", "http://b.test/archive/story/", None),
        ("http://a.test/", "http://a.test/en/", None),
        ("http://a.test/docs", "http://docs.a.test/", None),
        ("http://a.test/story", "http://a.test/?p=12", None),
        ("http://a.test/story", "http://a.test/blog/fixing-404-errors", None),
    ],
)
def test_a_redirect_is_a_flaw_only_when_it_leads_elsewhere(asked, served, where):
    flaw = judge(document(PROSE, url=served, asked=asked))
    assert (flaw and str(flaw)) == (where and f"redirect (led to {where})")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"<title>Page not found | Harbour News</title>{MENU * 4}", "soft 404"),
        (f"<title>Harbour</title>{MENU}<h1>Oops! That page can’t be found.</h1>", "soft 404"),
        ("<p>Sorry, the page you are looking for does not exist. Try the search.", "soft 404"),
        ("<h1>404</h1><a href=/>Home</a>", "soft 404"),
        ("<title>404 Not Found</title>", "soft 404"),
        ("<title>Fehler 404 – Seite nicht gefunden</title>", "soft 404"),
        ("<h1>Page introuvable</h1>", "soft 404"),
        ("<h1>Страница не найдена</h1>", "soft 404"),
        ("<h1>お探しのページは見つかりませんでした。</h1>", "soft 404"),
        ("<h1>Buy this domain</h1>", "parked"),
        ("<title>harbour.test is for sale | Broker</title>", "parked"),
        ("<p>Welcome. The domain harbour.test may be for sale.", "parked"),
        ("<p>Diese Domain steht zum Verkauf!", "parked"),
        ("<p>Confirm you are a person", "bot check"),
        ("<script></script><noscript>Enable JavaScript and cookies to continue</noscript>", "bot check"),
        ("<h1>Подтвердите, что вы не робот</h1>", "bot check"),
        ('<meta http-equiv=refresh content="0; url=http://b.test/">Moved', "redirect"),
    ],
    ids=lambda value: value[:30],
)
def test_a_stand_in_for_the_page_is_recognised(body, expected):
    assert kind(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        f"<title>404 Not Found</title><h1>Page not found</h1>{PROSE * 30}",
        f"<title>Are you a robot?</title><p>Verify you are human, says the captcha.{PROSE * 30}",
        f"<h1>This domain is for sale: how squatting works</h1>{PROSE * 30}",
        "<title>Route 404 timetable</title><p>Bus 404 leaves at noon.",
        "<title>Just a moment with the harbour master</title><p>An interview.",
        "<p>The boat was not found. The house is for sale.",
        "<h1>Contact</h1><p>Write to us.<p>Name<p>Email<p>Message<p>Please confirm you are human",
        '<meta http-equiv=refresh content="5"><p>Tide: high',
        "<p>Closed.",
        "",
    ],
    ids=lambda value: value[:30],
)
def test_a_real_page_is_not_flagged_for_its_subject(body):
    assert kind(body) is None
