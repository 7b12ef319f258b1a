import html
import json

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

URL = "https://harbour.example/fees"
TOKEN = "a-long-enough-test-token"


def test_a_page_full_of_script_stays_text_and_loads_nothing(world, wayback, serve, page):
    elsewhere = world.server()
    trap = f"<img src={elsewhere.url}/image onerror=window.ran=1><script>window.ran=1</script>"
    url = f"{URL}?q=<svg/onload=window.ran=1>".replace("<", "%3C").replace(">", "%3E")
    for year in ("2019", "2021"):
        body = (
            f"<title>{html.escape(trap)}</title>{trap}<link rel=stylesheet href={elsewhere.url}/style>"
            f"<iframe src={elsewhere.url}/frame></iframe><a href='javascript:window.ran=1'>click</a>"
            f"<article><p>Berths {year} {html.escape(trap)} [link](javascript:window.ran=1)</p>"
            f"<p>{'The harbour keeps its berths open. ' * 20}</p></article>"
        )
        wayback.holds(url, year, body)
    server, requested = serve(), []
    page.on("request", lambda request: requested.append(request.url))
    for path, query, shown_in in (
        ("/timeline", {"url": url}, ".redline"),
        ("/timeline", {"url": url, "near": "newest", "format": "text"}, ".capture h2"),
        ("/timeline", {"url": url, "near": "newest", "format": "article"}, ".words"),
        ("/timeline", {"url": url, "near": "newest", "format": "raw"}, ".words"),
        ("/timeline", {"url": url, "find": trap}, "blockquote"),
        ("/timeline", {"url": url, "before": "2019"}, ".comparison .new"),
        ("/timeline", {"url": url, "from": "<script>window.ran=1</script>"}, ".failed"),
        ("/archive", {"q": "berths"}, ".entries h3"),
        ("/", {}, ".recent b"),
    ):
        page.goto(server.address(path, **query))
        expect(page.locator(shown_in).first).to_contain_text("window.ran=1")
        assert page.locator("main :is(script, img, iframe, link, svg, [href^=javascript])").count() == 0
        assert page.evaluate("window.ran") is None
    page.goto(server.address("/api/content", target=url, format="raw"))
    assert page.evaluate("[document.contentType, window.ran]") == ["application/json", None]
    assert not elsewhere.requests
    assert all(address.startswith(f"{server.url}/") for address in requested)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"], ids=["cross-site", "another-port"])
def test_another_site_can_neither_read_nor_start_a_request(world, wayback, site, serve, page, host):
    other, server = world.server(), serve()
    listing, view = server.address("/api/snapshots", target=URL), server.address("/timeline", url=URL)
    fetching = server.address("/api/fetch", url=site.serve("/notice", "<p>Closed.</p>"))
    embeds = f'<img src="{listing}"><iframe src="{listing}"></iframe><iframe src="{view}"></iframe>'
    form = f'<form method=post action="{fetching}"><button>Send</button></form>'
    page.goto(other.serve("/", embeds + form).replace("127.0.0.1", host))
    outcomes = page.evaluate(
        f"""Promise.allSettled([
            fetch({json.dumps(listing)}).then((reply) => reply.text()),
            fetch({json.dumps(fetching)}, {{method: "POST", mode: "no-cors"}}),
            fetch("{server.url}/mcp", {{method: "POST", headers: {{"Content-Type": "application/json"}}}}),
        ]).then((all) => all.map((one) => one.status))"""
    )
    assert outcomes == ["rejected"] * 3
    assert not any(frame.url.startswith(server.url) for frame in page.frames)
    page.get_by_role("button", name="Send").click()
    expect(page.locator("body")).to_contain_text("this request comes from another site")
    assert not wayback.requests
    assert not site.requests


@pytest.mark.parametrize(("path", "result"), [("/timeline", ".capture"), ("/site", ".pages")])
def test_a_link_from_another_site_asks_nothing_until_the_user_agrees(
    world, wayback, serve, page, path, result
):
    wayback.holds("https://harbour.example/", "2019")
    other, server = world.server(), serve()
    link = f'<a href="{server.address(path, url="harbour.example")}">See</a>'
    page.goto(other.serve("/", link).replace("127.0.0.1", "localhost"))
    page.get_by_role("link").click()
    expect(page.locator(".confirm")).to_contain_text("harbour.example")
    page.reload(wait_until="networkidle")
    assert not wayback.requests
    page.get_by_role("button", name="Look it up").click()
    expect(page.locator(result)).to_be_visible()
    page.reload()
    expect(page.locator(result)).to_be_visible()


def test_a_private_page_is_sent_to_no_archive_by_any_part_of_the_timeline(wayback, site, serve, page):
    url, server = site.serve("/memo", "<p>Internal plans.</p>"), serve()
    id = server.ask("/api/fetch", "POST", url=url).json()["data"]["id"]
    for target in (url, id):
        page.goto(server.address("/timeline", url=target, find="plans"))
        for part in (".edges", ".version-list", ".words"):
            expect(page.locator(part)).to_be_visible()
    assert not wayback.requests


def test_a_locked_server_asks_for_its_token(serve, page):
    page.goto(serve(TOKEN).address("/providers"))
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator(".confirm")).to_contain_text("not accepted")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".cards").first).to_be_visible()
    assert TOKEN not in page.url
