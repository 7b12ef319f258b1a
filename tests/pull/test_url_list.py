import csv

import pytest

from pastweb.text.url_list import parse_url_list

ONE, TWO = "http://example.org/0,12;x.html", "*.bücher.example"


def addresses(data, is_table=False):
    return [address for _, address in parse_url_list(data, is_table=is_table).addresses]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}",
        f"# Sites, to keep\r\n\r\n  {ONE}  \r\n{TWO}\r\n",
        f"URL\r{ONE}\r{TWO}\r",
        f'Name,URL,Note\n"Fees, old","{ONE}","two\nlines"\nShop,{TWO},\n',
        f'Pages to keep;;\n;;\nFile;Link;Note\nreport.pdf;"{ONE}";1,5\nlist.txt;{TWO};2,5\n',
        f"sep=|\nurl|note\n{ONE}|a\n{TWO}|b\n",
        f"{ONE}\t1\n{TWO}\t2\n",
    ],
)
def test_lists_read_alike_however_they_were_saved(text, encoding):
    found = parse_url_list(text.encode(encoding), is_table=False)
    assert ([address for _, address in found.addresses], found.notes) == ([ONE, TWO], [])


def test_commas_split_a_table_but_not_the_urls_of_a_plain_list():
    data = b"http://a.example/x,1\nhttp://b.example/y,2\n"
    assert addresses(data) == ["http://a.example/x,1", "http://b.example/y,2"]
    assert addresses(data, is_table=True) == ["http://a.example/x", "http://b.example/y"]
    assert addresses(b"url\n" + data, is_table=True) == addresses(data)


def test_what_is_left_out_is_named():
    data = b"Contact,Page URL\nhttp://a.example/me,http://a.example/\nnobody,none yet\n"
    found = parse_url_list(data, is_table=True)
    assert found.addresses == [(2, "http://a.example/")]
    assert found.notes == [
        "several columns hold URLs; column 2 was read",
        "1 line(s) were left out, as they give no URL; the first is line 3",
    ]


def test_a_quote_that_would_swallow_the_rest_is_refused():
    with pytest.raises(csv.Error, match="line 2 is never closed"):
        addresses(b'url,note\nhttp://a.example/,"open\nhttp://b.example/,\n')
