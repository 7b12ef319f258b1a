import gzip
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import ada_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pdf import pdf
from text.pages import URL, document, rendered

from pastweb.text.render import Format, render

FORMATS = get_args(Format)
PROSE = "The harbour board met on Tuesday and agreed, after a long debate, to raise the mooring fees. "


RUSSIAN = "Портовые сборы повышаются с первого января для всех судов, стоящих в гавани."


@pytest.mark.parametrize(
    ("body", "type", "text", "encoding"),
    [
        ("<meta charset=shift_jis><p>会社概要</p>".encode("shift_jis"), "text/html", "会社概要", "cp932"),
        (f"<p>{RUSSIAN}".encode("cp1251"), "text/html", RUSSIAN, "cp1251"),
        ("<meta charset=utf-8><p>café".encode("cp1252"), "text/html; charset=latin1", "café", "cp1252"),
        ("<p>café".encode("utf-8-sig"), "text/html; charset=latin1", "café", "utf-8"),
        ("<p>café".encode(), "text/html; charset=nonsense", "café", "utf-8"),
        ("\ufeffa;b\r\nü;2".encode("utf-16-le"), "text/csv", "a;b\nü;2", "utf-16-le"),
    ],
)
def test_the_encoding_is_found_and_named(body, type, text, encoding):
    rendering = rendered(body, type=type)
    assert (rendering.text, rendering.encoding) == (text, encoding)


def test_markup_alone_does_not_change_the_text():
    old = "<table><tr><td><font>Fees&nbsp;rise<br><a href=a>in\n May</a></font></table><ul><li>Ask us</ul>"
    new = (
        "<p>Fees <b>rise</b><p>&nbsp;<blockquote><a href=b>in May</a></blockquote><p>Ask us<script>x</script>"
    )
    assert rendered(new).text == "Fees rise\nin May\nAsk us"
    assert rendered(old).text == rendered(new).text


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize(
    "page",
    [
        "<a href=x><h2>one</h2>two</a>",
        "<font><p>one</p>two</font>",
        "<my-card><ul><li>one</ul>two</my-card>",
        "<center>one</center><form>two</form>",
        "<select><option>one<option>two</select>",
        "<button>one</button><button>two</button>",
        "<table><caption>one</caption><tr><td>two</table>",
        "<svg><style>a{b:c}</style><text>one</text><text>two</text></svg>",
        "<div><template shadowrootmode=open><p>one</p></template>two</div>",
        f"<iframe src=x /><p>one<p>two<!--{'-x' * 500}-->",
    ],
)
def test_words_are_neither_lost_nor_run_together(page, format):
    assert {"one", "two"} <= set(rendered(page, format).text.replace("[", " ").replace("]", " ").split())


def test_a_layout_table_becomes_blocks_and_a_data_table_a_pipe_table():
    data = "<tr><th>Boat<th>Fee<th>Per<tr><td rowspan=2>Yacht<td colspan=2>free<tr><td>9<td>day<tr><td>Raft"
    assert rendered(f"<table><tr><td><h1>Fees</h1><td><table>{data}</table></table>", "markdown").text == (
        "# Fees\n\n| Boat | Fee | Per |\n| --- | --- | --- |\n"
        "| Yacht | free |  |\n|  | 9 | day |\n| Raft |  |  |"
    )


def test_a_wider_cell_changes_only_its_own_row():
    assert rendered("<table><tr><td>a<td>b<tr><td>a long cell<td>c</table>").text == "a | b\na long cell | c"


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_code_keeps_its_layout(format):
    code = "def f():\n    x  = 1\n\n    return x"
    assert code in rendered(f"<p>Run:<pre><code>{code}</code></pre><p>Done", format).text


def test_links_are_absolute_and_listed_once():
    page = """<base href="/v2/"><a href=a.html>First
        link</a> <a href=a.html>again</a> <a href="//cdn.test/b"><img alt=Logo src="data:,x"></a>
        <a href="javascript:go()">script</a> <a href="http://[bad">broken</a> <a href=/c>C</a>"""
    assert rendered(page, "links").text.split("\n") == [
        "http://harbour.test/v2/a.html First link",
        "http://cdn.test/b Logo",
        "http://harbour.test/c C",
    ]
    markdown = rendered(page, "markdown").text
    assert "[First link](http://harbour.test/v2/a.html)" in markdown and "script broken" in markdown
    assert "javascript:" not in markdown and "data:" not in markdown


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["", "/", "https://a.test/"]), st.text("/.a?#:@%2e", min_size=1, max_size=6))
def test_a_link_resolves_as_in_a_browser(start, rest):
    if listed := rendered(f'<a href="{start}{rest}"></a>', "links").text:
        assert listed == ada_url.join_url(URL, start + rest)


@pytest.mark.parametrize("format", ["text", "markdown", "article", "links"])
def test_a_frameset_says_so_and_lists_its_frames(format):
    frames = "<frameset><frame src=menu.htm><frame src=main.htm><noframes><p>Welcome</noframes></frameset>"
    rendering = rendered(frames, format)
    assert "http://harbour.test/port/menu.htm" in rendering.text
    assert "http://harbour.test/port/main.htm" in rendering.text
    assert ("Welcome" in rendering.text) == (format != "links")
    assert "frameset" in rendering.notes[0] and not rendering.is_readable


@pytest.mark.parametrize("format", ["text", "markdown", "article"])
@pytest.mark.parametrize("tag", ["<font>", "<div>", "<table><tr><td>", "<ul><li>"])
def test_deep_nesting_loses_nothing(tag, format):
    assert "guestbook" in rendered(f"<p>{PROSE * 3}</p>{tag * 1_200}<p>{PROSE} guestbook", format).text


def test_a_huge_page_on_one_line_is_read_whole():
    assert rendered(f"<p>{PROSE}</p>" * 30_000).text.count("mooring") == 30_000


@pytest.mark.parametrize(
    "head", ["<base href=a:>", "<base href=//[>", "<meta http-equiv=refresh content='0;url=//['>"]
)
def test_a_broken_base_or_refresh_is_ignored(head):
    page = f"{head}<meta http-equiv=refresh content='60;url=x'><a href=/a>A</a>"
    assert rendered(page, "links").text == "http://harbour.test/a A"


def test_nothing_is_redacted():
    page = '<p>issued bearer shares</p><a href="/sk-telecom-annual-report-2020">report</a>'
    assert rendered(page, "raw").text == page
    assert rendered(page, "markdown").text == (
        "issued bearer shares\n\n[report](http://harbour.test/sk-telecom-annual-report-2020)"
    )


def test_an_article_is_the_main_text_without_link_targets():
    story = f"<h1>Fees</h1><p>{PROSE * 3}<a href=/m>Minutes</a> are public.<p>{PROSE * 2}"
    rendering = rendered(f"<nav><a href=/>Home</a></nav><article>{story}</article><footer>Imprint", "article")
    assert "Minutes are public" in rendering.text and rendering.notes == ()
    assert not any(extra in rendering.text for extra in ("Home", "Imprint", "http"))


def test_without_main_text_an_article_is_the_whole_page_and_says_so():
    rendering = rendered("<title> The\nport </title><a href=/>Home</a>", "article")
    assert (rendering.text, rendering.title) == ("Home", "The port")
    assert rendering.notes == ("no main text was found, so this is the whole page",)


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        ("<div id=root></div>", True),
        ("<noscript>You need JavaScript\n for this app.</noscript><div></div>", True),
        ("<p>Loading…", True),
        ("<nav>Home</nav><div id=app></div>", True),
        ("<p>Closed on Sundays.", False),
        (f"<div id=root></div><noscript>{PROSE * 3}</noscript>", False),
    ],
)
def test_an_empty_script_shell_is_recognised(body, is_shell):
    rendering = rendered(f"<script src=app.js></script><body>{body}")
    assert (rendering.is_script_shell, rendering.is_readable) == (is_shell, not is_shell)


@pytest.mark.parametrize(
    ("body", "type", "text"),
    [
        (
            pdf("Harbour fees", "Annex"),
            "application/octet-stream",
            "[page 1]\nHarbour fees\n\n[page 2]\nAnnex",
        ),
        (pdf("Harbour fees"), "text/html", "[page 1]\nHarbour fees"),
        ("<html><p>Gone", "application/pdf", "Gone"),
        ("<!-- c --><!DOCTYPE html><p>Fees", "image/png", "Fees"),
        ("<p>Files start with %PDF-1.4", None, "Files start with %PDF-1.4"),
        ("Write <b> for bold", "text/plain", "Write <b> for bold"),
        ("[news] <b>Fees</b> rise", "text/html", "[news] Fees rise"),
        ("[1] <b>Fees</b> [2]", "text/html", "[1] Fees [2]"),
        ('{"a":"<b>"}', "text/html", '{\n  "a": "<b>"\n}'),
        ("{not json", "application/json", "{not json"),
    ],
    ids=range(10),
)
def test_the_bytes_decide_the_type(body, type, text):
    assert rendered(body, type=type).text == text


def test_a_pdf_says_which_pages_have_no_text():
    assert "page(s) 2" in rendered(pdf("Fees", "")).notes[0]
    scan = rendered(pdf(""))
    assert "no text layer" in scan.notes[0] and not scan.is_readable


def test_a_cut_pdf_is_never_passed_off_as_empty():
    whole = pdf("Harbour fees", "Annex")
    for size in range(5, len(whole), 23):
        rendering = rendered(whole[:size])
        assert "Annex" in rendering.text or (rendering.notes and not rendering.is_readable)


def test_a_pdf_that_takes_for_ever_gives_the_pages_before_and_says_so(monkeypatch):
    monkeypatch.setattr("pastweb.text.extract.TIMEOUT_S", 3)
    # Each form draws the next one ten times.
    forms = "".join(
        f"{number} 0 obj<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X {number + 1} 0 R>>>>"
        f"/Length 60>>stream\n{'/X Do ' * 10}\nendstream endobj\n"
        for number in range(20, 32)
    )
    body = pdf("Harbour fees", ") Tj ET /X Do BT (").partition(b"xref")[0]
    body = body.replace(b"/Resources<<", b"/Resources<</XObject<</X 20 0 R>>")
    rendering = rendered(body + f"{forms}trailer<</Root 1 0 R>>".encode())
    assert rendering.text == "[page 1]\nHarbour fees"
    assert "1 of 2 pages were not read" in rendering.notes[0] and not rendering.is_readable


def test_pdfs_are_read_from_many_threads():
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda number: rendered(pdf(f"n{number}")).text, range(16)))
    assert texts == [f"[page 1]\nn{number}" for number in range(16)]


def test_json_is_indented_with_its_numbers_as_written():
    source = r'{"fee":1.10,"port":"K\u00f8ge \ud83d\udea2","url":"http:\/\/a.test\/","odd":"\\u0041\u000a"}'
    text = rendered(source, type="application/json").text
    assert '"fee": 1.10,\n  "port": "Køge 🚢",\n  "url": "http://a.test/"' in text
    assert json.loads(text) == json.loads(source)
    assert rendered(source, "links", "application/json").text == "http://a.test/"


def test_deeply_nested_json_does_not_grow():
    source = "[" * 500 + "1," * 1_000 + "1" + "]" * 500
    assert rendered(source, type="application/json").text == source


def test_a_feed_is_one_field_a_line():
    feed = """<?xml version="1.0"?><rss><channel><title>Port</title><item><title><![CDATA[Fees]]></title>
        <link>http://a.test/1</link><description><![CDATA[<p>Up <b>5%</b>]]></description>
        </item></channel></rss>"""
    assert rendered(feed).text == "title: Port\n\ntitle: Fees\nlink: http://a.test/1\ndescription: Up 5%"
    assert rendered(feed, "links").text == "http://a.test/1 Fees"


def test_xml_that_does_not_parse_is_shown_as_written():
    rendering = rendered("<fees><fee>5 & up", type="text/xml")
    assert rendering.text == "<fees><fee>5 & up" and "not well-formed" in rendering.notes[0]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("body", "description"),
    [
        (b"\x89PNG\r\n\x1a\n", "a PNG image"),
        (gzip.compress(b"x"), "a gzip file"),
        (bytes(range(256)), "binary"),
    ],
    ids=["png", "gzip", "other"],
)
def test_a_body_without_text_is_described(body, description, format):
    rendering = rendered(body, format)
    assert (rendering.text, rendering.is_readable) == ("", False) and description in rendering.notes[0]


def test_a_document_is_converted_once_but_never_confused_with_another():
    link = "<a href=x>x</a>"
    assert rendered(link, "links") is rendered(link, "links")
    assert render(document(link, url="http://b.test/"), "links").text == "http://b.test/x x"
    assert [rendered(f"<p>{fee}").text for fee in (1, 2, 1)] == ["1", "2", "1"]
    assert rendered(link, type="text/plain").text != rendered(link).text


def test_captures_of_one_length_are_each_converted_once():
    first, _, again = (rendered(f"<p nonce={nonce}>Fees") for nonce in (1, 2, 1))
    assert first is again


PIECES = """<table>|<tr>|<td colspan=3>|<td rowspan=0>|<th>|<caption>|</table>|<pre>|</pre>|<a href>|<svg>
|<a href=//>|<title>|<frameset>|<frame src>|<noframes>|<iframe>|<select>|<option>|<base href=a:>
|<template shadowrootmode=open>|<meta http-equiv=refresh content=0;url=//[>|<?xml version="1.0"?>|<rss>
|</rss>|<![CDATA[|&#0;|&#xd800;|\x00|word|{"a":"\\ud800"}|[|%PDF-|<script>|<plaintext>|<math>|<button>|<br>"""


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES.encode().split(b"|")) | st.binary(max_size=4)).map(b"".join),
    st.sampled_from([None, "text/html", "text/xml", "application/json", "text/html; charset=utf-16"]),
)
def test_any_body_gives_valid_text_or_a_reason(body, type):
    for format in FORMATS:
        rendering = rendered(body, format, type)
        assert not re.search("[\ud800-\udfff]", rendering.text + rendering.title)
        assert rendering.is_readable or rendering.notes


@pytest.mark.parametrize("format", ["markdown", "links"])
def test_a_long_base_url_does_not_multiply_a_page_without_limit(format):
    links = "".join(f"<a href={number}>fee</a> " for number in range(40_000))
    rendering = rendered(f"<base href=http://a.test/{'b' * 2_000}/>{links}<p>The end", format)
    assert len(rendering.text) < 30_000_000
    assert "links lack their targets" in rendering.notes[0] and not rendering.is_readable
    assert format == "links" or rendering.text.rstrip().endswith("fee\n\nThe end")


def test_nor_does_it_multiply_a_frameset_or_a_feed():
    url = f"http://a.test/{'b' * 2_000}/"
    frames = f"<frameset>{'<frame src=a>' * 20_000}</frameset>"
    feed = f"<rss>{'<item><description><![CDATA[<a href=a>fee</a>]]></description></item>' * 20_000}</rss>"
    for body in (frames, feed):
        assert len(render(document(body, url=url), "markdown").text) < 30_000_000


def test_a_written_url_ends_where_the_link_checker_ends_it():
    text = "See “http://a.test/fees”, http://a.test/?tag[]=1 and http://a.test/港。"
    found = ["http://a.test/fees", "http://a.test/?tag[]=1", "http://a.test/港"]
    assert rendered(text, "links", "text/plain").text.split() == found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "page",
    [
        "'<table>' + ('<tr>' + '<td>1' * 10) * 74_000",
        "'<table>' + ('<tr>' + '<td colspan=9>1' * 10) * 26_000",
        "'<p>' + ''.join(f'<b id={n}>' for n in range(300)) + '<p>word' * 570_000",
    ],
    ids=["table", "spans", "left open"],
)
def test_four_megabytes_of_markup_take_under_400(page):
    program = f"""
from pastweb.text.html.page import render_html
for format in ("text", "markdown"):
    assert len(render_html({page}, "http://a.test/", format).text) > 500_000
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 400_000


TERMS = [
    f"Clause {number}: whoever moors at quay {number} pays the fee before the boat leaves."
    for number in range(40)
]


@pytest.mark.parametrize(
    ("opening", "note"),
    [
        ("The harbour board met on Tuesday", "leaves out about 8"),
        ("We use cookies, and our partners use cookies,", "is a cookie notice"),
    ],
)
def test_an_article_that_misses_the_pages_prose_says_so(opening, note):
    picked = "".join(
        f"<p>{opening} and this is sentence {n} of what the extractor takes to be all." for n in range(6)
    )
    rendering = rendered(
        f"<article>{picked}</article><div class=sidebar><p>{'<p>'.join(TERMS)}</div>", "article"
    )
    assert note in rendering.notes[0]
    assert (TERMS[-1] in rendering.text) == ("cookie" in note)
