import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stress.parsers import PARSERS, SEEDS, feed

AWKWARD = [
    b"",
    b"\0",
    b"\xff\xfe",
    b"<" * 5_000,
    b"[" * 5_000,
    b'{"a":' * 5_000,
    b"9" * 5_000,
    "٢٠١٩".encode(),
]


def outcome(parser, data):
    try:
        feed(parser, data)
    except Exception as error:
        return error
    return None


@pytest.mark.parametrize("parser", PARSERS.values(), ids=PARSERS)
def test_a_parser_gives_a_value_or_one_of_our_own_errors(parser):
    assert [outcome(parser, data) for data in AWKWARD] == [None] * len(AWKWARD)

    @settings(max_examples=10 if parser.__name__ == "warc_tail" else 150, deadline=None, derandomize=True)
    @given(st.sampled_from(SEEDS[parser]), st.integers(0, 120), st.integers(0, 8), st.binary(max_size=6))
    def spliced(seed, start, length, inserted):
        assert outcome(parser, seed[:start] + inserted + seed[start + length :]) is None

    spliced()
