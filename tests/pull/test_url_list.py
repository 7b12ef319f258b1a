import pytest

from pastweb.errors import InvalidArgument
from pastweb.text.url_list import parse_url_list, read_url_list

ONE, TWO = "http://example.org/0,12;x.html", "*.bücher.example"


def addresses(data, is_table=False):
    return [row.address for row in parse_url_list(data, is_table=is_table).rows]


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
    assert ([row.address for row in found.rows], found.notes) == ([ONE, TWO], [])


def test_commas_split_a_table_but_not_the_urls_of_a_plain_list():
    data = b"http://a.example/x,1\nhttp://b.example/y,2\n"
    assert addresses(data) == ["http://a.example/x,1", "http://b.example/y,2"]
    assert addresses(data, is_table=True) == ["http://a.example/x", "http://b.example/y"]
    assert addresses(b"url\n" + data, is_table=True) == addresses(data)


def test_what_is_left_out_is_named():
    data = b"Contact,Page URL\nhttp://a.example/me,http://a.example/\nnobody,none yet\n"
    found = parse_url_list(data, is_table=True)
    assert [row[:2] for row in found.rows] == [(2, "http://a.example/")]
    assert found.notes == [
        "several columns hold URLs; column 2 was read",
        "1 line(s) were left out, as they give no URL; the first is line 3",
    ]


def test_a_quote_that_would_swallow_the_rest_is_refused():
    with pytest.raises(ValueError, match="line 2 is never closed"):
        addresses(b'url,note\nhttp://a.example/,"open\nhttp://b.example/,\n')


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"{\\rtf1"])
def test_a_spreadsheet_or_rich_text_is_refused_with_the_cure(start):
    with pytest.raises(ValueError, match="save it as CSV"):
        addresses(start + b"\nhttp://a.example/\\\n")


@pytest.mark.parametrize(
    "first", ["a.example/Annual Report.pdf", "http://a.example/Our Files/Fees - 2019.XLSX"]
)
def test_an_address_with_spaces_is_read(first):
    assert addresses(f"{first}\n{ONE}".encode()) == [first, ONE]
    assert addresses(f"name,url\nFees,{first}\n".encode()) == [first]


def test_a_first_line_that_is_not_only_an_address_is_named():
    found = parse_url_list(f"a.example/fees as of May\n{ONE}".encode(), is_table=False)
    assert found.notes == ["1 line(s) were left out, as they give no URL; the first is line 1"]


def test_a_file_gives_each_rows_other_columns_by_their_headings(tmp_path):
    (path := tmp_path / "pages.csv").write_text(
        "Pages\nName;URL;Select\nFees;a.example/fees;main\nHome;b.example\n"
    )
    assert read_url_list(str(path), 1_000).rows == [
        (3, "a.example/fees", {"name": "Fees", "select": "main"}),
        (4, "b.example", {"name": "Home", "select": ""}),
    ]
    with pytest.raises(InvalidArgument, match="past the limit of 9 bytes"):
        read_url_list(str(path), 9)
