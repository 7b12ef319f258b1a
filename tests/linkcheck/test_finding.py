"""Which links are found in each format, and how another URL is written in their place."""

import csv
import html.parser
import io
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pastweb.linkcheck.markup.files import read_source
from pastweb.linkcheck.markup.html import html_links
from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.rst import rst_links
from pastweb.linkcheck.markup.table import table_links
from pastweb.text.written_links import bare_links


def found(find, text):
    return [link.url.removeprefix("http://a.test/") for link in find(text)]


def linked_by_html(source):
    urls = []

    class Reader(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            wanted = {"a": "href", "img": "src"}.get(tag)
            urls.extend(value for name, value in attributes if name == wanted and re.match("https?:", value))

    Reader().feed(source)
    return urls


def linked_by_markdown(source):
    parser = MarkdownIt("commonmark").enable("table")
    parser.normalizeLink = lambda url: url
    return linked_by_html(parser.render(source))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See http://a.test/1. Or (http://a.test/2), 'http://a.test/3'!", ["1", "2", "3"]),
        ("(http://a.test/Fig_(tree_(old))) [http://a.test/?a[]=1]", ["Fig_(tree_(old))", "?a[]=1"]),
        ("http://a.test/0,12;x.html,http://a.test/2;http://a.test/3", ["0,12;x.html", "2", "3"]),
        ("http://a.test/?to=http://b.test/ <http://a.test/x_>", ["?to=http://b.test/", "x_"]),
        ("“http://a.test/1”，见http://a.test/東京。", ["1", "東京"]),
        ("ftp://a.test/1 mailto:x@a.test http:// a.test", []),
    ],
)
def test_plain_text(text, links):
    assert found(bare_links, text) == links


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ('[a](http://a.test/F_(x) "T") ![b]( <http://a.test/b c> )', ["F_(x)", "b c"]),
        (r"[a](http://a.test/\(x?a&amp;b&copy=1.)", ["(x?a&b&copy=1."]),
        ("[![b](http://a.test/img)](http://a.test/page)", ["img", "page"]),
        ("[http://a.test/1](http://a.test/2) [http://a.test/3][x] [http://a.test/4]", ["2", "4"]),
        ("[x]: http://a.test/1. 'T'\n[y]:\n  <http://a.test/2>\n[^1]: http://a.test/3.", ["1.", "2", "3"]),
        ("<http://a.test/1.> **http://a.test/2** _http://a.test/a\\_b_", ["1.", "2", "a_b"]),
        ("`http://a.test/0` `` ` http://a.test/0 `` ` http://a.test/1", ["1"]),
        ("a ` b\n\nhttp://a.test/1 `", ["1"]),
        ("```sh\ncurl http://a.test/0\n```\n\n    http://a.test/0\n\n> ~~~\n> http://a.test/0", []),
        ("- a\n\n    http://a.test/1\n\n      http://a.test/0", ["1"]),
        ("a|b\n-|-\nhttp://a.test/1|`\n[x](http://a.test/2)|`", ["1", "2"]),
        ("x <a href='http://a.test/1'>http://a.test/0</a> http://a.test/2", ["1", "2"]),
        ("x <code>http://a.test/0</code> <!-- http://a.test/0 --> y", []),
        ('<p align="center">\n<img src="http://a.test/1">\n</p>\n\n# http://a.test/2', ["1", "2"]),
        ("\ufeff```\r\nhttp://a.test/0\r\n```\r\n[a](/local) [b](http://a.test/1)\r\n", ["1"]),
    ],
)
def test_markdown(text, links):
    assert found(markdown_links, text) == links


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ('😀\r\n<A title=">" HREF = " http://a.test/1?a&amp;b&copy=2 ">', ["1?a&b&copy=2"]),
        ("a\rb\r\n\n\0<a href=http://a.test/1>", ["1"]),
        ("<a title=\"href='http://a.test/0'\" href='http://a.test/1' href='http://a.test/0'>", ["1"]),
        ('<!-- <a href="http://a.test/0"> --><script>"<a href=http://a.test/0>"</script>', []),
        ("<pre>&lt;a href=http://a.test/0&gt;</pre><textarea><a href=http://a.test/0></textarea>", []),
        ('<html xmlns="http://a.test/0"><link rel=preconnect href=http://a.test/0><a href=x>', []),
        ('<img src="//a.test/1"><q cite="http://a.test/2">', ["https://a.test/1", "2"]),
    ],
)
def test_html(text, links):
    assert found(html_links, text) == links
    assert all(text[link.start : link.end].startswith(("http://a.test/", "//")) for link in html_links(text))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("`a\nb <http://a.test/lo\n  ng.>`_ and http://a.test/2.", ["long.", "2"]),
        (
            ".. _a: http://a.test/lo\n   ng\n.. _`b: c`: http://a.test/2\\_\n__ http://a.test/3",
            ["long", "2_", "3"],
        ),
        (
            ".. image:: http://a.test/1\n   :target: http://a.test/2\n\n.. note::\n\n   http://a.test/3",
            ["1", "2", "3"],
        ),
        ("Run::\n\n  curl http://a.test/0\n\n  http://a.test/0\n\nhttp://a.test/1", ["1"]),
        ("- Run::\n\n    http://a.test/0\n\n  http://a.test/1", ["1"]),
        (".. code-block:: sh\r\n\r\n   http://a.test/0\r\n\r\n.. http://a.test/0\r\n", []),
        ("``http://a.test/0`` :code:`http://a.test/0`\n\n>>> get()\nhttp://a.test/0", []),
    ],
)
def test_restructured_text(text, links):
    assert found(rst_links, text) == links


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("url,note\nhttp://a.test/1;id=2,x\nhttp://a.test/Inc.,y", ["1;id=2", "Inc."]),
        ("Our links, 2020\n\nurl;cost\r\nhttp://a.test/0,12;1,5\r\nhttp://a.test/2;2,5\r\n", ["0,12", "2"]),
        ("http://a.test/1,2\tx\nhttp://a.test/3\ty", ["1,2", "3"]),
        ('a,b\n"http://a.test/1,2","say ""http://a.test/3"",\nor http://a.test/4."', ["1,2", "3", "4"]),
        ("url\nhttp://a.test/1\nhttp://a.test/2,3\nhttp://a.test/4", ["1", "2,3", "4"]),
        ('\ufeff"http://a.test/1",5" disk\nhttp://a.test/2,"open', ["1", "2"]),
        ("1,http://a.test/x;id=1\n2,http://a.test/y;id=2", ["x;id=1", "y;id=2"]),
    ],
)
def test_tables(text, links):
    assert found(table_links, text) == links


PLACES = [
    (markdown_links, "[a](URL) b", linked_by_markdown),
    (markdown_links, "[a](<URL>) b", linked_by_markdown),
    (markdown_links, "[a]\n\n[a]: URL 'T'", linked_by_markdown),
    (markdown_links, "a|b\n-|-\n<URL>|c", linked_by_markdown),
    (markdown_links, "(see URL).", None),
    (html_links, "<a href='URL'>", linked_by_html),
    (html_links, "<a href=URL id=x>", linked_by_html),
    (rst_links, "`a <URL>`_", None),
    (rst_links, ".. _a: URL\n", None),
    (bare_links, "(see URL).", None),
    (table_links, "a,b\nURL,1", lambda text: list(csv.reader(io.StringIO(text)))[1][:-1]),
    (table_links, 'a;b\n"see URL.";1', None),
]


@given(st.sampled_from(PLACES), st.lists(st.sampled_from([*"()[]<>\"'`|\\ ,;.*_~&#é", "&amp;", "x"])))
def test_any_url_is_read_back_as_the_same_address(place, parts):
    find, template, other_reader = place
    url = "http://b.test/" + "".join(parts)
    text = template.replace("URL", "http://a.test/")
    [link] = find(text)
    text = text[: link.start] + link.escape(url) + text[link.end :]
    assert [unquote(link.url) for link in find(text)] == [url]
    if other_reader:
        assert list(map(unquote, other_reader(text))) == [url]


@pytest.mark.parametrize("find", [bare_links, markdown_links, html_links, rst_links, table_links])
@pytest.mark.parametrize(
    "piece",
    ["[", "[a](", "`` ` ", "http://(", "<a b='", "<!--", "<code>", '",', "`a <http://", "[a]: ", ".. _"],
)
def test_a_long_run_of_unclosed_markup_does_not_hide_the_next_link(find, piece):
    text = f"<a href='http://a.test/1'>\n\n// {piece * 30_000}"
    assert found(find, text)[0] == "1"


def test_every_link_of_real_documents_is_found_whole(shared):
    folder = shared / "corpus/documents/links"
    for path in [*folder.glob("*.md"), *folder.glob("*.html")]:
        source = read_source(str(path), 10**6)
        expected = (linked_by_markdown if path.suffix == ".md" else linked_by_html)(source.text)
        assert len(expected) > 25
        assert sorted(link.url for link in source.links) == sorted(expected)
    table = read_source(str(folder / "us-federal-sites.csv"), 10**6)
    cells = [cell for row in csv.reader(io.StringIO(table.text)) for cell in row]
    words = [url.rstrip(".,)") for cell in cells for url in re.findall(r"https?://\S+", cell)]
    assert len(words) > 300
    assert [link.url for link in table.links] == words
