"""Each markup is read as it is meant, with the date beside each link, and mended in its own way."""

import json
import re

import pytest

from pastweb.linkcheck.markup.files import read_source

A = "http://a.test/"


def read(write, name, text):
    return read_source(str(write(text.replace("@/", A), name)), 10**7).links


@pytest.mark.parametrize(
    ("name", "text", "links"),
    [
        ("a.bib", '@misc{a,\n url = {@/1},\n URL="@/2.", doi = {@/0}, note={See @/3}}', ["1", "2.", "3"]),
        (
            "a.bib",
            r"@misc{a, howpublished={\url{@/a%20b}}, url={{@/c{\_}d}}, url={@/e f.pdf}}",
            ["a%20b", "c_d", "e f.pdf"],
        ),
        ("a.txt", "@misc{a,\n url = {@/a\\%20b},\n}", ["a%20b"]),
        (
            "a.tex",
            r"\url{@/a%20b}, \href{@/a\_b\#c}{\texttt{@/0}} \footnote{@/\~{}x.} % @/0",
            ["a%20b", "a_b#c", "~x"],
        ),
        (
            "a.tex",
            "\\verb|@/0| 5\\% (@/1)~\\cite{a}\n\\begin{verbatim}\n@/0\n\\end{verbatim} @/2\\\\",
            ["1", "2"],
        ),
        (
            "a.wiki",
            "[@/1. @/0] {{cite web|url=@/2|title=T}} <ref>@/3</ref> ''@/4'' <nowiki>@/0</nowiki>",
            ["1.", "2", "3", "4"],
        ),
        ("a.wiki", "{{cite web |url=@/a{{!}}b?c&amp;d}}<!-- @/0 -->", ["a|b?c&d"]),
        (
            "a.adoc",
            ":base: @/0\n@/1[One], link:++@/a[b]++[Two] `@/0` \\@/0\n----\n@/0\n----\n// @/0\n@/3.",
            ["1", "a[b]", "3"],
        ),
        (
            "a.org",
            "[[@/1][@/0]] [[@/a b]] =@/0= @/3.\n#+BEGIN_SRC sh\n@/0\n#+END_SRC\n: @/0",
            ["1", "a b", "3"],
        ),
        ("a.typ", '#link("@/1.")[One] `@/0` @/2 // @/0', ["1.", "2"]),
        (
            "a.ris",
            "TY  - ELEC\r\nUR  - @/a b.\r\nUR  - @/2; @/3\r\nDO  - @/0\r\nER  - \r\n",
            ["a b.", "2", "3"],
        ),
        (
            "a.xml",
            '<!DOCTYPE a SYSTEM "@/0"><a xmlns="@/0" href="@/1?a&amp;b"><id>@/0</id><link>@/2.</link>',
            ["1?a&b", "2."],
        ),
        (
            "a.json",
            r'[{"id": "@/0", "URL": "@/a\/\u00e9.", "note": "See @/2\nand \"@/3\"", "$schema": "@/0"}]',
            ["a/é.", "2", "3"],
        ),
        (
            "a.json",
            '{"@context": {"site": "@/0"}, "@/0": 1, "sources": ["@/1", "@/2"], "api_url": "@/0"}',
            ["1", "2"],
        ),
        (
            "a.yml",
            "api: @/0\nurl: @/1#a # @/0\nlinks:\n  - '@/2'\n  - \"@/3\"\nnote: |\n  See @/4.\n",
            ["1#a", "2", "3", "4"],
        ),
        ("a.yml", "links: [@/1, @/2]\r\nsource: {url: @/3}\r\n", ["1", "2", "3"]),
        ("a.toml", 'baseURL = "@/0"\nhomepage = "@/1"', ["1"]),
        ("a.md", "---\ntitle: T\n\napi: @/0\n---\n@/1\n\n---\n@/2\n", ["1", "2"]),
        ("a.md", '+++\napi = "@/0"\n+++\n<svg xmlns="@/0"></svg> @/1', ["1"]),
        ("a.csv", "a,b\nx,@/Annual Report.pdf\ny,@/a.pdf or b.pdf", ["Annual Report.pdf", "a.pdf"]),
        ("a.txt", "[url]@/1[/url] [url=@/2]Two[/url] {@/3},", ["1", "2", "3"]),
    ],
)
def test_a_url_is_read_as_its_format_means_it(write, name, text, links):
    found = read(write, name, text)
    assert [link.url.removeprefix(A) for link in found] == links
    assert not any(link.is_doubtful for link in found)


@pytest.mark.parametrize(
    ("name", "text", "cited"),
    [
        (
            "a.md",
            "- @/1 (accessed 2012-04-02)\n- @/2\n- Retrieved May 3, 2014, from @/3",
            ["2012-04-02", "", "2014-05-03"],
        ),
        (
            "a.txt",
            "Accessed 2 Apr. 2012. @/1\nViewed on 3rd June 2013. @/2\n@/3",
            ["2012-04-02", "2013-06-03", ""],
        ),
        (
            "a.txt",
            "@/1 accessed 01/02/2012\n@/2 accessed 13/02/2012\n@/3 abgerufen am 2.3.2012",
            ["2012", "2012-02-13", "2012-03-02"],
        ),
        ("a.txt", "@/1, viewed 2012 times. Retrieved May 3, 2014, from @/2", ["", "2014-05-03"]),
        ("a.txt", "@/1\n\nWe visited 2012 times.\n\n@/2, published 2011", ["", ""]),
        ("a.bib", "@a{a,\n url={@/1}}\n@a{b,\n urldate={2012-04-02},\n url={@/2}}", ["", "2012-04-02"]),
        ("a.wiki", "{{cite web|url=@/1}}{{cite web|access-date=2 April 2012|url=@/2}}", ["", "2012-04-02"]),
        (
            "a.ris",
            "TY  - A\nUR  - @/1\nER  - \nTY  - A\nY2  - 2012/04/02/\nUR  - @/2\nER  - ",
            ["", "2012-04-02"],
        ),
        (
            "a.json",
            '[{"URL": "@/1"}, {"accessed": {"date-parts": [["2012", 4, 2]]}, "URL": "@/2"}]',
            ["", "2012-04-02"],
        ),
        ("a.json", '[{"url": "@/1"}, {"accessed": "2012-04", "url": "@/2"}]', ["", "2012-04"]),
        ("a.yml", "- url: @/1\n- accessed: 2012-04-02\n  url: @/2", ["", "2012-04-02"]),
        ("a.csv", "URL,Published,Date accessed\n@/1,2001,2012-04-02\n@/2,2001,", ["2012-04-02", ""]),
    ],
)
def test_a_date_belongs_to_its_own_citation(write, name, text, cited):
    assert [link.cited for link in read(write, name, text)] == cited


@pytest.fixture
def mended(site, wayback, archive, write):
    """The file after two runs, of which the second must change nothing."""
    old = f"{site.url}/a_b"
    new = wayback.holds(old, "2019-03-01")

    def mend(name, text, **options):
        path = write(text.replace("OLD", old).replace("@/", f"{site.url}/"), name)
        archive.links(path, provider="wayback", fix=True, **options)
        data = path.read_bytes()
        archive.links(path, provider="wayback", fix=True, **options)
        assert path.read_bytes() == data
        return (
            data.decode()
            .replace(new[:-3], "NEW/")
            .replace(f"{site.url}/", "@/")
            .replace("NEW/a_b", "NEW")
            .replace("@/a_b", "OLD")
        )

    return mend


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.tex", r"\href{@/a\_b}{x} \url{OLD}", r"\href{NEW/a\_b}{x} \url{NEW}"),
        ("a.bib", "@misc{a, url = {OLD},}", "@misc{a, url = {NEW},}"),
        ("a.yaml", "url: 'OLD'\nserver: OLD", "url: 'NEW'\nserver: OLD"),
        ("a.py", 'get("OLD" + name)  # see OLD', 'get("OLD" + name)  # see NEW'),
        ("a.txt", "OLD... OLD{{ name }}", "OLD... OLD{{ name }}"),
        (
            "a.wiki",
            "{{cite web |url=OLD }} [OLD x]",
            "{{cite web |url=OLD |archive-url=NEW |archive-date=2019-03-01 |url-status=dead }} [NEW x]",
        ),
        (
            "a.wiki",
            "{{Cite news\n | url = OLD\n | archiveurl = \n | url-status = live\n}}",
            "{{Cite news\n | url = OLD\n | archiveurl = NEW\n | url-status = dead\n"
            " | archive-date = 2019-03-01\n}}",
        ),
    ],
)
def test_a_link_is_mended_in_its_formats_way(mended, name, before, after):
    assert mended(name, before) == after


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.md",
            '[a](OLD "T"). ![b](OLD)\n\nSee OLD.',
            '[a](OLD "T") ([archived](NEW)). ![b](OLD)\n\nSee OLD (archived: NEW).',
        ),
        ("a.html", "<a href=OLD><b>a</b></a>.", '<a href=OLD><b>a</b></a> (<a href="NEW">archived</a>).'),
        ("a.rst", "`a <OLD>`_.\n\n.. _b: OLD", "`a <OLD>`_ (`archived <NEW>`__).\n\n.. _b: OLD"),
        ("a.tex", r"\url{OLD}.", r"\url{OLD} (archived: \url{NEW})."),
        ("a.bib", "@misc{a, url = {OLD},}", "@misc{a, url = {OLD}, archiveurl = {NEW},}"),
        ("a.wiki", "[OLD a].", "[OLD a] {{webarchive |url=NEW |date=2019-03-01}}."),
        ("a.adoc", "OLD[a].", "OLD[a] (NEW[archived])."),
        ("a.org", "[[OLD][a]].", "[[OLD][a]] ([[NEW][archived]])."),
        ("a.ris", "UR  - OLD\r\nER  - \r\n", "UR  - OLD\r\nUR  - NEW\r\nER  - \r\n"),
        ("a.ris", "UR  - OLD \rER  - \r", "UR  - OLD\rUR  - NEW \rER  - \r"),
        ("a.md", "[a](OLD){.wide}", "[a](OLD){.wide} ([archived](NEW))"),
        ("a.md", "a <a href='OLD'>b</a>", "a <a href='OLD'>b</a> (<a href=\"NEW\">archived</a>)"),
        ("a.bib", "@misc{a, url = {{OLD}}}", "@misc{a, url = {{OLD}}, archiveurl = {NEW}}"),
        ("a.wiki", "[OLD [[a]] b]", "[OLD [[a]] b] {{webarchive |url=NEW |date=2019-03-01}}"),
        ("a.typ", '#link("OLD")[a [b] c]', '#link("OLD")[a [b] c] (#link("NEW")[archived])'),
        (
            "a.ipynb",
            r'{"cells":[{"cell_type":"markdown","source":["[a](OLD \"T\")\n"]}]}',
            r'{"cells":[{"cell_type":"markdown","source":["[a](OLD \"T\") ([archived](NEW))\n"]}]}',
        ),
    ],
)
def test_the_original_can_be_kept(mended, name, before, after):
    assert mended(name, before, keep_original=True) == after


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "[a]:\n  OLD"),
        ("a.rst", ".. _a:\n   OLD\n\n.. image::\n   OLD\n\n:download:`a <OLD>`"),
        ("a.html", "<a href=OLD>a<a name=b>b</a>"),
        ("a.bib", '@misc{a, url = "OLD" # "b"}\n@misc{b, url = {OLD}, archiveurl = {}}'),
    ],
)
def test_no_capture_is_put_where_it_would_break_the_markup(mended, name, text):
    assert mended(name, text, keep_original=True) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tex", r"\url{OLD\page} \newcommand{\issue}[1]{\href{OLD/#1}{#1}}"),
        ("a.bib", "@misc{a, url = {OLD}, title = {A}, archiveurl = {https://web.archive.org/web/2019/OLD}}"),
        ("a.rst", "`OLD`_"),
        ("a.adoc", "---- \nOLD\n---- \n"),
    ],
)
def test_what_only_looks_like_a_dead_link_stays(mended, name, text):
    assert mended(name, text) == text


@pytest.mark.parametrize(
    "opening", ["!!! note", '???+ tip "Fees"', '=== "Ports"', "[^1]: A note", "Fee\n:   Money"]
)
def test_prose_that_markdown_extensions_indent_is_not_taken_for_code(write, opening):
    text = f"{opening}\n\n    See @/1.\n\n        @/0\n\n    ```\n    @/0\n    ```\n\nText\n\n    @/0"
    assert [link.url for link in read(write, "a.md", text)] == [f"{A}1"]


def test_a_percent_sign_that_a_capture_brings_into_a_footnote_is_escaped(write):
    [link] = read(write, "a.tex", r"\footnote{\url{@/café}}")
    assert link.escape(f"{A}caf%C3%A9") == rf"{A}caf\%C3\%A9"


def test_the_end_of_a_cdata_section_is_no_part_of_a_url(write):
    assert [link.url for link in read(write, "a.xml", "<a><![CDATA[<br>@/1]]></a>")] == [f"{A}1"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.tex", "% a\r@/1"), ("a.org", "# a\r@/1"), ("a.yml", "# a\rurl: @/1"), ("a.adoc", "// a\r@/1")],
)
def test_a_carriage_return_alone_ends_a_comment(write, name, text):
    assert [link.url for link in read(write, name, text)] == [f"{A}1"]


def test_a_notebook_is_mended_in_its_markdown_alone(mended):
    def notebook(url):
        code = {"cell_type": "code", "outputs": [{"text": ["OLD"]}], "source": ["get('OLD')"]}
        words = {"source": ["é😀 `OLD`\n", f'[a]({url} "T")\n', f"{url}\n"], "cell_type": "markdown"}
        return json.dumps({"cells": [code, words]}, indent=1)

    assert mended("a.ipynb", notebook("OLD")) == notebook("NEW")


@pytest.mark.parametrize(
    ("name", "text", "path"),
    [
        ("a.txt", "See OLD Report.pdf, page 2", "/a_b%20Report.pdf"),
        ("a.md", "[Fees](OLD Report.pdf)", "/a_b%20Report.pdf"),
        ("a.txt", "See OLD.", "/a_b."),
        ("a.txt", "See OLD\n  c/d.", "/a_bc/d"),
        ("a.csv", "url,n\nOLD Report,1", "/a_b%20Report"),
    ],
)
def test_a_link_that_lives_with_what_follows_it_is_left_alone(site, mended, name, text, path):
    site.serve(path, "<p>Harbour fees")
    assert mended(name, text) == text


def test_the_date_beside_a_citation_comes_before_at(site, wayback, archive, write):
    url = f"{site.url}/gone"
    held = {year: wayback.holds(url, year, f"<p>Fees of {year}") for year in ("2012", "2015", "2019")}
    path = write(f"- <{url}>, accessed 2012-04-02\n- <{url}>", "a.md")
    report = archive.links(path, at="2015", provider="wayback", fix=True)
    assert path.read_text() == f"- <{held['2012']}>, accessed 2012-04-02\n- <{held['2015']}>"
    assert "a.md:1; cited 2012-04-02" in report.text()
    assert len(site.requests) == 1


def test_another_page_under_the_same_index_key_is_no_replacement(site, wayback, archive, write):
    own = wayback.holds(f"{site.url}/watch?v=aBcD", "2015", "<p>Cats")
    wayback.holds(f"{site.url}/watch?v=AbCd", "2019", "<p>Dogs")
    path = write(f"{site.url}/watch?v=aBcD {site.url}/watch?v=ABCD")
    archive.links(path, provider="wayback", fix=True)
    assert path.read_text() == f"{own} {site.url}/watch?v=ABCD"


@pytest.mark.parametrize(
    "ending", re.findall(r"\w+", "tex bib wiki adoc org typ ris xml json ipynb yml txt x")
)
def test_long_runs_of_unclosed_markup_are_got_through(write, ending):
    pieces = [
        "{{cite web|",
        "\\url{@/",
        "[@/ ",
        '{"a":',
        "[[",
        "=a ",
        "<a b='",
        " ",
        "url={",
        "accessed ",
        "a:",
    ]
    text = "\n".join(piece * 3_000 for piece in pieces)
    assert all(link.url.startswith(A) for link in read(write, f"a.{ending}", text))
