import pytest

from pastweb.errors import InvalidArgument
from pastweb.model import times


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2019", "20190101000000", "20191231235959"),
        ("202002", "20200201000000", "20200229235959"),
        ("2019-12", "20191201000000", "20191231235959"),
        ("2019-03-01", "20190301000000", "20190301235959"),
        ("2019-03-01 12:30", "20190301123000", "20190301123059"),
        ("20190301120000", "20190301120000", "20190301120000"),
        ("2019-03-01T01:00:00.5+02:00", "20190228230000", "20190228230000"),
    ],
)
def test_a_time_covers_its_whole_period(text, start, end):
    assert tuple(map(times.stamp, times.parse_period(text, "to"))) == (start, end)


@pytest.mark.parametrize(
    "text", ["2019-02-30", "201913", "20191", "0000", "yesterday", "1/2/2019", "２０１９"]
)
def test_anything_else_is_refused_by_name(text):
    with pytest.raises(InvalidArgument, match=r"^to: expected a time such as"):
        times.parse_period(text, "to")
