"""A page that is built to call home, opened in a real browser with scripts on."""

import re

import pytest

SITE = "http://example.com"
SVG = """<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink"
onload="fetch('HOME')"><script>fetch('HOME')</script>
<s:script xmlns:s="http://www.w3.org/2000/svg">fetch('HOME')</s:script>
<image x:href="HOME"/><style>@import "HOME";</style><symbol id="a"><image href="HOME"/></symbol>
<foreignObject><iframe xmlns="http://www.w3.org/1999/xhtml" src="HOME"/></foreignObject></svg>"""
XML = """<?xml version="1.0"?><a><script xmlns="http://www.w3.org/1999/xhtml">fetch('HOME')</script></a>"""
CSS = r"""@import url(HOME); @im\70ort "HOME"; @font-face { font-family: f; src: url(HOME) }
body { font-family: f; background: u\72l(HOME); cursor: url('HOME'), auto }
p { background: image-set("HOME" 1x) } p::after { content: "</style><img src=//x>" url(HOME) }"""
FRAME = (
    """<meta http-equiv=refresh content="0;HOME"><link rel=preconnect href=HOME><iframe src=HOME></iframe>"""
)
PAGE = f"""<!DOCTYPE html><html manifest=HOME><link rel=preconnect href=HOME>
<link rel=dns-prefetch href=http://look-up.calling-home.test/>
<link rel=prefetch href=HOME><link rel=preload as=image imagesrcset=HOME><link rel=icon href=HOME>
<link rel="stylesheet preconnect" href=HOME><link rel=stylesheet href=/s.css><link rel=manifest href=HOME>
<link rel=stylesheet href="data:text/css,@import 'HOME';"><style>{CSS.partition("p::after")[0]}</style>
<script src=HOME></script><script>fetch('HOME')</script><meta http-equiv=Refresh content="600; url=HOME">
<body background=HOME onload="fetch('HOME')"><p style="background:url(HOME)">The words of the page.</p>
<img src=HOME srcset="HOME 2x" onerror="fetch('HOME')"><img data-src=HOME><img src=/p.svg>
<picture><source srcset=HOME media=all><img></picture><video src=HOME poster=HOME><track src=HOME></video>
<object data=HOME></object><embed src=HOME><iframe src=HOME></iframe><iframe src=/frame></iframe>
<iframe srcdoc='{FRAME}'></iframe><iframe src="data:text/html,{FRAME.replace('"', "'")}"></iframe>
<iframe src="javascript:fetch('HOME')"></iframe><iframe src=/p.svg></iframe>
<noscript><img src=HOME></noscript>
<div><template shadowrootmode=open><iframe src=HOME></iframe></template></div>
<svg><use href="/p.svg#a"/><use href="HOME#a"/><rect fill="url(HOME#a)"/>
<a class=press><text y=20>Press</text>
<set attributeName=href to=HOME /></a></svg>
<form><math><mtext></form><form><mglyph><style></math><iframe src=HOME></iframe></style>
</mglyph></mtext></math></form>
<noscript><p title="</noscript><iframe src=//x></iframe>"></noscript><!--><iframe src=HOME></iframe>-->
<a class=press href=HOME ping=HOME>Away</a> <a class=press href="javascript:fetch('HOME')">Script</a>
<form action=HOME><button class=press formaction=HOME formmethod=post>Send</button></form>
<a href=/p.svg>Picture</a> <a href=/data.xml>Data</a>"""
FILES = {
    "/": (PAGE, "text/html"),
    "/frame": (FRAME, "text/html"),
    "/s.css": (CSS, "text/css"),
    "/p.svg": (SVG, "image/svg+xml"),
    "/data.xml": (XML, "text/xml"),
}


@pytest.fixture
def home(world, wayback):
    """A listener, which every address in the site names, each by a host of its own."""
    server, numbers = world.server(), iter(range(1_000))
    port = server.host.partition(":")[2]
    server.sources = {
        path: re.sub("HOME", lambda _: f"http://n{next(numbers)}.calling-home.test:{port}/", source)
        for path, (source, _) in FILES.items()
    }
    for path, source in server.sources.items():
        wayback.holds(SITE + path, "2020", source, type=FILES[path][1])
    return server


def use(tab, path):
    tab.goto(path.as_uri())
    for control in tab.locator(".press").all():
        control.click(no_wait_after=True)
    tab.wait_for_timeout(500)


def test_as_it_was_archived_the_page_does_call_home(home, chromium, tmp_path):
    (tmp_path / "page.html").write_text(home.sources["/"], encoding="utf-8")
    with chromium() as tab:
        tab.goto((tmp_path / "page.html").as_uri())
        tab.wait_for_timeout(500)
    assert len(home.requests) > 15
    assert "//127.0.0.77" in chromium.log()  # the name that is only looked up


@pytest.mark.parametrize("policy", ["with its policy", "even without its policy"])
def test_a_saved_file_makes_no_connection_or_look_up(home, archive, chromium, tmp_path, policy):
    file = tmp_path / "page.html"
    archive.view(SITE, out=file)
    if "without" in policy:
        file.write_bytes(file.read_bytes().replace(b"Content-Security-Policy", b"none"))
    with chromium() as tab:
        use(tab, file)
        assert "The words of the page." in tab.inner_text("body")
    assert home.connections_opened == 0
    assert not re.search(r"calling-home|//127\.", chromium.log())


def test_no_file_of_a_restored_folder_makes_a_connection_or_look_up(home, archive, chromium, tmp_path):
    assert archive.restore(SITE, tmp_path / "site").files == len(FILES)
    with chromium() as tab:
        for file in (tmp_path / "site").rglob("*.*"):
            use(tab, file)
    assert home.connections_opened == 0
    assert not re.search(r"calling-home|//127\.", chromium.log())


@pytest.mark.parametrize(("name", "start"), [("page.png", b"\x89PNG"), ("page.pdf", b"%PDF")])
@pytest.mark.usefixtures("chromium")
def test_a_picture_or_pdf_is_drawn_without_a_connection(home, archive, tmp_path, name, start):
    archive.view(SITE, out=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert home.connections_opened == 0
