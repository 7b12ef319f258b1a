import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from text.pages import document

from pastweb.errors import InvalidArgument
from pastweb.text.find import compile_pattern, distinct_matches, highlights, look_for
from pastweb.text.phrase import spans
from pastweb.text.present import take_slice

FILLER = "Boats come and go all day. "


def find_passages(text, phrase, **limits):
    return look_for(document(text, "text/plain; charset=utf-8"), "text", phrase, **limits)


@pytest.mark.parametrize(
    ("written", "phrase"),
    [
        ("We NEVER\n  sell\xa0data", "we never sell data"),
        ("don’t say “free”", 'don\'t say "free"'),
        ("2019 – 2020", "2019-2020"),
        ("fees—all of them", "fees -- all of them"),
        ("we **never** sell *your* `own` data", "we never sell your own data"),
        ('read [our terms](http://a.test/t_(v2) "Terms") first', "read our terms first"),
        ("the user\\_id \\[sic\\] field", "the user_id [sic] field"),
        ("one\n\n> - two\n\n## three", "one two three"),
        ("Yacht | 40", "yacht 40"),
        ("we never sell", "we **never** sell"),
        ("STRASSE ﬁve İzmir now", "straße five izmir now"),
        ("cafe\u0301 co\xadoperate", "café cooperate"),
        ("会社\n概要", "会社概要"),
        ("wait… what", "wait... what"),
        ("a.b*c(d)", "a.b*c(d)"),
    ],
)
def test_a_phrase_is_found_however_it_is_set(written, phrase):
    text = f"🚢  ß **x**, {written}, end"
    assert [text[start:end] for start, end in spans(text, phrase)] == [written]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("now here", "nowhere"),
        ("2*3 is", "23 is"),
        ("user_id", "userid"),
        ("C and 1", "C#"),
        ("1", "[1]"),
        ("a", " "),
    ],
)
def test_different_words_do_not_match(text, phrase):
    assert not highlights(text, phrase)


def test_a_link_target_can_be_found():
    assert highlights("see [terms](http://a.test/terms)", "a.test/terms")


def test_letters_that_fold_to_several_do_not_shift_a_match():
    letters = " ".join(c for c in map(chr, range(sys.maxunicode + 1)) if len(c.casefold()) > 1)
    assert list(spans(f"{letters} quay", "quay")) == [(len(letters) + 1, len(letters) + 5)]


def test_checking_a_quote_in_a_large_page_costs_a_few_lines():
    text = f"{FILLER * 6_000}The fee is 40 euros. {FILLER * 6_000}"
    found = find_passages(text, "fee is 40 euros", offset=0, max_chars=20_000)
    (passage,) = found.passages
    assert (found.matches, found.next_offset) == (1, None)
    assert "The fee is 40 euros." in passage.text and len(passage.text) < 250
    assert set(passage.text.split()) <= set(text.split())


def test_overlapping_passages_merge():
    found = find_passages(f"fee and fee. {FILLER * 20} fee", "fee", offset=0, max_chars=1_000)
    assert found.matches == 3
    assert [passage.text.count("fee") for passage in found.passages] == [2, 1]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([" fee.", " FEE ", " ", "🚢", "\n\n", "ß", "**", FILLER * 5]), max_size=60).map(
        "".join
    ),
    st.integers(3, 600),
)
def test_paging_shows_every_match_at_its_true_offset(text, max_chars):
    offset, shown = 0, 0
    while offset is not None:
        found = find_passages(text, "fee", offset=offset, max_chars=max_chars)
        assert sum(len(passage.text) for passage in found.passages) <= max_chars
        for passage in found.passages:
            assert take_slice(text, passage.offset, 10_000).text.startswith(passage.text)
            shown += passage.text.lower().count("fee")
        assert found.next_offset is None or found.next_offset > offset
        offset = found.next_offset
    assert shown == found.matches == text.lower().count("fee")


def test_each_distinct_match_is_given_once_in_order():
    assert distinct_matches("UA-22-1 x UA-11-1 UA-22-1", r"ua-(\d+)-\d") == ["UA-22-1", "UA-11-1"]
    assert distinct_matches("UA-22-1", r"(?-i)ua-\d+|x*") == []


@pytest.mark.parametrize(
    "pattern", [r"(\d{1,3}\.){3}\d{1,3}", r"[0-9a-f]{32}-[0-9a-f]{64}", r"\p{Han}+", r"\(?1"]
)
def test_ordinary_patterns_are_accepted(pattern):
    assert distinct_matches("nothing", pattern) == []


@pytest.mark.parametrize(
    "pattern",
    [
        "(",
        "a{2,1}",
        "(a{1000}){1000}",
        "(" * 30 + "a" + "+)" * 30,
        "(?R)",
        "(?x)a{9 999 999}",
        "(" * 450 + ")" * 450,
    ],
    ids=lambda pattern: pattern[:16],
)
def test_a_wrong_or_costly_pattern_is_refused_by_name(pattern):
    with pytest.raises(InvalidArgument, match=r"^find: expected"):
        compile_pattern(pattern)


def test_a_search_that_passes_a_limit_is_unknown_not_empty():
    assert distinct_matches("a" * 5_000 + "!", r"(a|aa)+\1$") is None
    assert distinct_matches(" ".join(map(str, range(5_000))), r"\d+") is None
    assert distinct_matches("a" * 5_000_000, r"(.)*x") is None


@pytest.mark.parametrize(
    ("text", "phrase", "is_found"),
    [
        ("the main email", "AI", False),
        ("our aim", "AI", False),
        ("our AI-made art", "AI", True),
        ("all refunds", "refund", True),
        ("in 114 days", "14 days", False),
        ("in 1.14 days", "14 days", False),
        ("40,000 boats", "40", False),
        ("Yacht,40,50", "40", True),
        ("on 2019.01.02", "2019", True),
        ("it is 40kg", "40", True),
        ("it is $40.00", "$40", True),
        ("it is €40", "$40", False),
        ("15 days", "1-5 days", False),
        ("5 degrees", "-5 degrees", False),
        ("we can’t sell", "we can", False),
        ("会社概要です", "社概", True),
        ("© 2019", "©", True),
    ],
)
def test_a_match_is_of_whole_words_numbers_and_amounts(text, phrase, is_found):
    assert bool(highlights(text, phrase)) == is_found


@pytest.mark.parametrize(
    "phrase",
    [
        '"ten euros"',
        "“ten euros”",
        "‘ten euros’",
        "cafe fee",
        "fee ten euros",
        "third party",
        "AI",
        "we never",
    ],
)
def test_find_and_search_agree(archive, site, phrase):
    page = "<p>The main café fee: <b>ten</b> euros for a third-party. We <del>never</del> sell."
    id = archive.fetch(site.serve("/fees", page)).id
    query = '"' + phrase.strip('"“”‘’') + '"'
    is_there = phrase not in ("AI", "we never")
    assert bool(archive.read(id, find=phrase).excerpt.matches) == bool(archive.search(query).hits) == is_there


def test_a_passage_gives_its_matches_in_utf16_units():
    (passage,) = find_passages("🚢 fee and Fee", "fee", offset=0, max_chars=99).passages
    assert passage.highlights == ((3, 6), (11, 14))
