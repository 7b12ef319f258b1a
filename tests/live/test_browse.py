import asyncio
import gzip
import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import quote

import pytest
from support.answers import fenced
from warcio import ArchiveIterator

import pastweb
from pastweb.config import load_config
from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.live.browser import chromium
from pastweb.live.browser.proxy import USER, GuardProxy
from pastweb.net.network import Network
from pastweb.operations import table
from pastweb.testing import Answer

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")

JSON = {"Content-Type": "application/json"}
SCRIPT = {"Content-Type": "text/javascript"}
APP = """<title>Port</title><div id=app></div><script src=/app.js></script>"""
APP_JS = "fetch('/api').then(r => r.json()).then(fees => app.innerHTML = `<h1>${fees.headline}</h1>`)"


def records(world):
    """The body of each WARC record, by its URL."""
    found = []
    for path in world.archive_dir.glob("warc/*"):
        with path.open("rb") as file:
            found += [
                (record.rec_headers["WARC-Target-URI"], record.content_stream().read())
                for record in ArchiveIterator(file)
            ]
    return found


def everything_kept(world):
    files = (path for path in world.archive_dir.rglob("*") if path.is_file())
    return b"".join(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)


def test_a_page_built_from_an_api_call_is_read_kept_and_found(world, site, archive):
    reply = json.dumps({"headline": "Mooring doubles", "memo": "dredging postponed"}).encode()
    site.serve("/api", Answer(gzip.compress(reply), headers=JSON | {"Content-Encoding": "gzip"}))
    site.serve("/app.js", Answer(APP_JS, headers=SCRIPT))
    url = site.serve("/fees", APP)
    site.serve("/old", Answer("", 301, {"Location": "/fees"}))

    result = archive.browse(f"{site.url}/old")

    assert fenced(result.text()).strip() == "# Mooring doubles"
    assert f"url: {url}" in result.text()
    assert "rendering" in result.text()
    assert result.excerpt.partial is None
    assert result.id in archive.search("mooring", type="fetch").text()
    assert result.requests[0] in archive.search("dredging", type="request").text()
    kept = records(world)
    assert {(url, APP.encode()), (f"{site.url}/app.js", APP_JS.encode()), (f"{site.url}/api", reply)} <= {
        *kept
    }
    assert dict(kept)[f"urn:view:{result.capture.url}"].startswith(b"\x89PNG")
    assert "a PNG image" in archive.read(result.screenshot).text()
    assert "app.js" not in archive.list().text()
    assert "unchanged since" in archive.browse(f"{site.url}/old").text()


def test_steps_are_taken_in_order(site, archive):
    page = """<body style="height:5000px">
        <button onclick="setTimeout(() => out.innerHTML += '<p id=late>clicked', 700)">
        More</button><input id=box
        onkeydown="if (event.key == 'Enter') out.append('entered ' + box.value.length)">
        <div id=out></div><div id=host></div><script>
        addEventListener('scroll', () => out.append(' scrolled'), {once: true});
        host.attachShadow({mode: 'open'}).innerHTML = '<p>in the shadows';
        alert('in the way')</script>"""
    steps = ["click text=More", "wait #late", "fill #box = x = yz", "press Enter", "scroll", "wait 0.1"]
    text = archive.browse(site.serve("/", page), steps=steps, format="text").text()
    assert fenced(text) == "More\nclicked\nentered 6 scrolled\nin the shadows"


def test_the_command_takes_steps_and_prints_nothing_else(world, site):
    url = site.serve("/", "<p onclick=\"this.append('!')\">Fees</p>")
    done = world.run("browse", url, "--steps", "click p", "--steps", "click p", "--format", "text")
    assert (fenced(done.stdout), done.stderr) == ("Fees!!", "")


def test_no_way_out_of_the_page_reaches_a_port_that_is_not_allowed(world, site, archive):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        port, udp_port = tcp.getsockname()[1], udp.getsockname()[1]
        closed = f"127.0.0.1:{port}"
        site.serve("/hop", Answer("", 302, {"Location": f"http://{closed}/"}))
        worker = f"fetch('http://{closed}/').catch(() => fetch('/tried' + location.search))"
        site.serve("/worker.js", Answer(worker, headers=SCRIPT))
        page = f"""<p>Harbour</p><img src="http://{closed}/"><img src=/hop><iframe src="http://{closed}/"></iframe>
            <link rel=prefetch href="http://{closed}/"><link rel=preconnect href="http://{closed}"><script>
            fetch('https://{closed}/'); fetch('http://localhost:{port}/'); navigator.sendBeacon('http://{closed}/');
            new WebSocket('ws://{closed}/').onerror = () => fetch('/tried?socket');
            new Worker('/worker.js?worker'); new SharedWorker('/worker.js?shared'); open('http://{closed}/');
            navigator.serviceWorker.register('/worker.js?service');
            new WebTransport('https://127.0.0.1:{udp_port}/');
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp_port}'}},
                {{urls: 'turn:{closed}?transport=tcp', username: 'a', credential: 'b'}}]}});
            peer.createDataChannel(''); peer.setLocalDescription().then(() => fetch('/tried?rtc'))</script>"""

        text = archive.browse(site.serve("/", page), steps=["wait 1"]).text()

        tried = {seen.target.partition("?")[2] for seen in site.requests if seen.path == "/tried"}
        assert tried == {"socket", "worker", "shared", "service", "rtc"}
        assert f"could not reach {closed}: refused; 127.0.0.1 is not a public address" in text
        assert "partial: " in text
        for listener, receive in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


@pytest.mark.parametrize("way", ["directly", "redirect", "click"])
def test_a_page_that_is_not_allowed_is_refused(world, site, archive, way):
    closed = world.server()
    site.serve("/redirect", Answer("", 302, {"Location": closed.url}))
    site.serve("/click", f"<a href={closed.url}>Go</a>")
    url = closed.url if way == "directly" else f"{site.url}/{way}"
    with pytest.raises(NoAnswer, match=r"refused; .* is not a public address"):
        archive.browse(url, steps=["click a"] if way == "click" else [])
    assert not closed.requests
    assert not records(world)


def test_the_users_proxy_gets_the_pages_requests_and_none_of_chromiums_own(world, site, monkeypatch):
    upstream, closed = world.server(), world.server()
    page = f"<p>Through the proxy<form><input name=email><input type=password></form><img src={closed.url}>"
    upstream.handle(lambda seen: Answer(page))
    monkeypatch.setenv("all_proxy", f"http://ann:pass%40word@{upstream.host}")
    asked = []
    connect = GuardProxy._connect

    async def only_loopback(proxy, url, through):
        asked.append(url)
        assert url.startswith((site.url, closed.url))
        return await connect(proxy, url, through)

    monkeypatch.setattr(GuardProxy, "_connect", only_loopback)

    assert "Through the proxy" in world.archive().browse(site.url, steps=["wait 2"]).text()

    assert {url.split("/")[2] for url in asked} == {site.host, closed.host}
    assert {seen.target.split("/")[2] for seen in upstream.requests} == {site.host}
    assert upstream.requests[0].headers["proxy-authorization"] == "Basic YW5uOnBhc3NAd29yZA=="
    assert not site.requests


def test_the_guard_proxy_serves_nobody_else_and_tunnels_for_its_browser(site):
    from base64 import b64encode

    async def tunnel(password_of):
        network = Network(load_config())
        async with GuardProxy(network) as proxy:
            proxy.announce(site.url)
            reader, writer = await asyncio.open_connection("127.0.0.1", proxy.url.rpartition(":")[2])
            login = b64encode(f"{USER}:{password_of(proxy)}".encode()).decode()
            writer.write(
                f"CONNECT {site.host} HTTP/1.1\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode()
            )
            answer = await reader.readuntil(b"\r\n\r\n")
            if b" 200 " in answer:
                writer.write(b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n")
                answer = await reader.read()
            writer.close()
            return answer

    site.serve("/", "Harbour")
    assert b" 407 " in asyncio.run(tunnel(lambda proxy: "a guess"))
    assert not site.requests
    assert asyncio.run(tunnel(lambda proxy: proxy.password)).endswith(b"Harbour")


def test_a_site_that_asks_for_a_login_never_gets_the_proxys_password(site, archive):
    url = site.serve("/", Answer("<p>Members only", 401, {"WWW-Authenticate": 'Basic realm="pastweb"'}))
    assert "status 401" in archive.browse(url).text()
    assert not [name for seen in site.requests for name in seen.headers if "authorization" in name]


def test_cookies_typed_values_and_request_bodies_are_not_kept(world, site, archive):
    form = """<form action=/next><input name=who oninput="this.dataset.last = this.value">
        <input name=key type=password><button>Go</button></form>
        <script>fetch('/log', {method: 'POST', body: 'posted' + 'body'})</script>"""
    site.serve("/", Answer(form, headers={"Content-Type": "text/html", "Set-Cookie": "id=cookiecrumb"}))

    @site.handle
    def echo(seen):
        who, key = seen.parameter("who"), seen.parameter("key")
        page = f"""<h1>Welcome</h1><p>Your key is {key}</p><a href="{seen.target}&p=2">Next</a>
            <input value="{who}"><textarea>{who}</textarea>
            <div><template shadowrootmode=open><b title="{who}">Hi</b></template></div>"""
        return Answer(page) if seen.path == "/next" else None

    steps = ["fill [name=who] = quokka & café", "fill [name=key] = hunter2", "click button"]

    result = archive.browse(site.url, steps=steps)

    [sent] = [seen for seen in site.requests if seen.path == "/next"]
    assert (sent.parameter("key"), sent.headers["cookie"]) == ("hunter2", "id=cookiecrumb")
    assert [seen.body for seen in site.requests if seen.method == "POST"] == [b"postedbody"]
    assert f"url: {site.url}/next?who=(typed)&key=(typed)" in result.text()
    assert "Your key is (typed)" in result.text()
    kept = everything_kept(world) + result.text().encode()
    assert [word for word in (b"quokka", b"hunter2", b"cookiecrumb", b"postedbody") if word in kept] == []


def test_the_screenshot_does_not_show_what_was_typed(world, site, archive):
    url = site.serve("/", "<p>Log in</p><input><div contenteditable style='height:2em'></div>")
    for text in ("quokka", "wombat"):
        archive.browse(url, steps=[f"fill div = {text}", f"fill input = {text}"])
    shots = [body for address, body in records(world) if address == f"urn:view:{url}" and body]
    assert len(set(shots)) == 1
    assert shots[0].startswith(b"\x89PNG")


def test_search_results_keep_the_word_that_was_searched_for(site, archive):
    site.serve("/find", "<a href=/harbour-fees>Harbour fees</a>")
    url = site.serve("/", "<form action=/find><input name=q></form>")
    text = archive.browse(url, steps=["fill input = harbour", "press Enter"]).text()
    assert f"[Harbour fees]({site.url}/harbour-fees)" in text
    assert "0 snapshot(s)" in archive.snapshots(url).text()


def test_a_file_is_returned_as_fetch_would(site, archive):
    url = site.serve("/fees.csv", Answer("café,1".encode("cp1252"), headers={"Content-Type": "text/csv"}))
    result = archive.browse(url)
    assert result.screenshot is None
    assert fenced(result.text()) == fenced(archive.fetch(url).text()) == "café,1"


def test_a_page_past_the_size_limit_is_refused_and_a_reply_past_it_makes_the_page_partial(world, site):
    world.configure(max_bytes=100_000)
    bomb = Answer(gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"} | JSON)
    archive = world.archive()
    with pytest.raises(NoAnswer, match="past the limit of 100,000 bytes"):
        archive.browse(site.serve("/api", bomb))
    text = archive.browse(site.serve("/", "<p>Fees<script>fetch('/api')</script>"), find="mooring").text()
    assert "past the size limit" in text
    assert "the rest is unknown" in text


def test_a_page_that_is_still_waiting_for_its_data_is_partial(site, archive):
    site.hangs(under="/api")
    url = site.serve("/", "<p>Fees<script>fetch('/api')</script>")
    assert "partial: the page was still loading" in archive.browse(url, timeout=12).text()


@pytest.mark.parametrize(
    ("sent", "framing"),
    [
        (b"<p>Fees", {"Content-Length": "999"}),
        (b"7\r\n<p>Fees\r\n", {"Transfer-Encoding": "chunked"}),
        (gzip.compress(b"<p>Fees", 0)[:-8], {"Content-Length": "999", "Content-Encoding": "gzip"}),
    ],
    ids=["plain", "chunked", "gzip"],
)
def test_a_page_whose_reply_or_data_breaks_off_is_partial(site, archive, sent, framing):
    url = site.serve("/cut", Answer([sent], headers={"Content-Type": "text/html"} | framing))
    assert "partial: the reply ended early" in archive.browse(url).text()
    caller = site.serve("/", "<p>Fees<script>fetch('/cut')</script>")
    assert "partial: 1 of the page's scripts or API calls failed" in archive.browse(caller).text()


def test_cancelled_calls_and_other_frames_failures_leave_a_page_whole(world, site):
    advert = world.site()
    site.hangs(under="/api")
    advert.hangs(under="/track")
    site.serve("/ping", Answer("", 204))
    frame = advert.serve("/", "<p>Buy anchors<script>fetch('/track')</script>")
    page = f"""<a href=/ping>Fees</a><iframe src={frame}></iframe><script>new WebSocket('ws://{advert.host}/live');
        fetch('/api', {{signal: AbortSignal.timeout(200)}})</script>"""
    archive = world.archive()
    result = archive.browse(site.serve("/", page))
    assert result.excerpt.partial is None
    assert result.requests[0] in archive.search("anchors").text()
    assert [seen.headers["upgrade"] for seen in advert.requests if seen.path == "/live"] == ["websocket"]
    assert "status 200" in archive.browse(site.url, steps=["click a"]).text()


@pytest.mark.parametrize(
    ("page", "steps", "doing"),
    [
        ("<p>Fees", ["fill #absent = hunter2"], r"step 1 \(fill #absent\)"),
        ("<p>Fees<script>while (true);</script>", [], "reading the page"),
    ],
)
def test_the_timeout_holds_and_names_what_was_under_way(site, archive, page, steps, doing):
    started = time.monotonic()
    with pytest.raises(NoAnswer, match=f"{doing} did not finish within the timeout of 8 s"):
        archive.browse(site.serve("/", page), steps=steps, timeout=8)
    assert time.monotonic() - started < 20


@pytest.mark.skipif(not shutil.which("pgrep"), reason="processes are listed with pgrep")
def test_cancelling_closes_the_browser(site, monkeypatch, tmp_path_factory):
    profiles = tmp_path_factory.mktemp("p")
    monkeypatch.setenv("TMPDIR", str(profiles))
    site.hangs()

    def is_running():
        return subprocess.run(["pgrep", "-f", f"user-data-dir={profiles}"], capture_output=True).stdout != b""

    async def until(condition):
        async with asyncio.timeout(30):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async def cancel_half_way():
        async with pastweb.AsyncArchive() as archive:
            call = asyncio.create_task(archive.browse(site.url, timeout=120))
            await until(lambda: site.requests)
            assert is_running()
            call.cancel()
            with suppress(asyncio.CancelledError):
                await call
            await asyncio.sleep(0.01)  # so that closing the client finds the browser half stopped

    asyncio.run(cancel_half_way())
    assert not is_running()
    assert not list(profiles.glob("playwright*"))


@pytest.mark.parametrize("step", ["type hunter2", "fill #box hunter2", "press h", "click"])
def test_a_wrong_step_is_refused_without_being_quoted(archive, site, step):
    with pytest.raises(InvalidArgument, match="steps: step 2") as raised:
        archive.browse(site.url, steps=["scroll", step])
    assert "hunter2" not in str(raised.value)
    assert not site.requests


def test_what_is_missing_is_named(world, site, monkeypatch):
    world.configure(browser={"chromium": str(world.folder / "absent")})
    with pytest.raises(NoAnswer, match="needs set-up; `chromium` under"):
        world.archive().browse(site.url)
    assert "web_browse" in table.tools(load_config())
    for module in ("playwright", "playwright.async_api"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "web_browse" not in table.tools(load_config())
    with pytest.raises(NoAnswer, match=r'pip install "\.\[browser\]"'):
        world.archive().browse(site.url)


def test_a_login_leaves_no_token_and_the_page_is_kept(world, site, archive):
    names = (
        "access refresh deep listed header session key form hidden meta inline code fragment bearer cookie"
    )
    token = {name: f"{name}0Zq7/Lw9+Xk2Tb4Vn8==" for name in names.split()}
    quoted = {name: quote(value, safe="") for name, value in token.items()}
    reply = {
        "access_token": token["access"],
        "refresh_token": token["refresh"],
        "data": [{"auth": {"token": {"value": token["deep"]}}, "password": "otter"}],
        "headers": [{"name": "X-Api-Key", "value": token["listed"]}],
        "t": token["bearer"],
        "memo": "dredging postponed",
        "labels": {"password": "Password"},
    }
    headers = {"X-CSRFToken": token["header"], "X-Session-Id": token["session"], "X-Auth-Key": token["key"]}
    site.serve("/login", Answer(json.dumps(reply).replace("/", "\\/"), headers=JSON | headers))
    site.serve(
        "/form", Answer(f"scope=all&oauth_token={quoted['form']}", headers={"Content-Type": "text/plain"})
    )
    page = f"""<meta name=csrf-token content="{token["meta"]}"><h1>Password rules</h1><p id=out></p>
        <input type=hidden name=csrfmiddlewaretoken value="{token["hidden"]}"><p>Visit {token["cookie"]}
        <script>window.state = {{apiKey: '{token["inline"]}'}}; fetch('/form');
        fetch('/login').then(r => r.json()).then(r => {{
            out.append('Yours is ' + r.access_token); fetch('/me/' + encodeURIComponent(r.refresh_token),
            {{headers: {{Authorization: 'Bearer ' + r.t}}}}) }})</script>"""
    cookie = {"Content-Type": "text/html", "Set-Cookie": f"sid={token['cookie']}"}
    site.handle(lambda seen: Answer(page, headers=cookie) if seen.path == "/home" else None)
    onward = f"/home?code={quoted['code']}#id_token={quoted['fragment']}"

    result = archive.browse(site.serve("/", Answer("", 302, {"Location": onward})))

    kept = everything_kept(world) + result.text().encode()
    assert re.findall(rb"\w*0Zq7|otter", kept) == []
    assert "# Password rules\n\nYours is (secret)" in result.text()
    assert result.excerpt.partial is None
    [hit] = archive.search("dredging").hits
    assert "its secrets were removed" in archive.read(hit.id).text()


def test_the_screenshot_does_not_show_a_token(world, site, archive):
    for token in ("1111aaaa1111aaaa", "2222bbbb2222bbbb"):
        page = f"<meta name=api-key content={token}><p>Yours is {token}</p><input value={token}>"
        archive.browse(site.serve("/", page))
    assert len({body for address, body in records(world) if "urn:view:" in str(address) and body}) == 1


def test_a_page_about_tokens_keeps_its_wording(site, archive):
    text = '{"access_token": "2YotnFZFEjr1zCsicMWpAA"}'
    assert text in archive.browse(site.serve("/", f"<pre>{text}</pre>")).text()


def test_addresses_that_differ_in_their_secret_stay_two_pages(world, site, archive):
    site.handle(lambda seen: Answer("<p>A shared note"))
    kept = {archive.browse(f"{site.url}/?token={token}").capture.url for token in ("Zq7Lw9aa", "Zq7Lw9bb")}
    assert len(kept) == 2
    assert b"Zq7Lw9" not in everything_kept(world)


def test_a_hash_route_is_a_page_of_its_own(site, archive):
    url = site.serve(
        "/app", "<p id=out></p><script>out.append('Route ' + (location.hash || 'home'))</script>"
    )
    for route in ("", "#/terms", "#!/fees"):
        result = archive.browse(url + route)
        assert (result.capture.url, fenced(result.text()).strip()) == (
            url + route,
            f"Route {route or 'home'}",
        )
    assert "unchanged since" in archive.browse(f"{url}#/terms").text()
    assert len(archive.search("route", type="fetch").hits) == 3
    assert "Route home" in archive.content(url).text()
    assert "Route #/terms" in archive.content(f"{url}#/terms").text()


@pytest.mark.parametrize(
    "place",
    [
        "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "Microsoft/Edge/Application/msedge.exe",
        "playwright/chrome",
    ],
)
def test_a_browser_is_found_where_it_is_usually_installed(tmp_path, monkeypatch, place):
    for name in ("PATH", "HOME", "PROGRAMFILES(X86)"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(chromium, "_ON_LINUX", ())
    (program := tmp_path / place).parent.mkdir(parents=True)
    program.touch(0o755)
    assert chromium._program(load_config().browser, str(tmp_path / "playwright/chrome")) == str(program)


@pytest.mark.parametrize("first", ["fetch", "browse"])
def test_a_pause_that_a_site_asks_for_holds_for_the_browser_too(site, archive, first):
    url = site.serve("/busy", Answer("<p>Slow down", 429, {"Retry-After": "120"}))
    getattr(archive, first)(url)
    for again in (archive.browse, archive.fetch):
        with pytest.raises(NoAnswer, match="rate limited"):
            again(url)
    assert [seen.path for seen in site.requests].count("/busy") == 1
