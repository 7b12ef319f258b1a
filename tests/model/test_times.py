from datetime import UTC, datetime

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
        ("Sept. 2019", "20190901000000", "20190930235959"),
        ("03/2019", "20190301000000", "20190331235959"),
        ("2019/3/1 12:30", "20190301123000", "20190301123059"),
        ("Friday, 1st of March 2019", "20190301000000", "20190301235959"),
        ("12/25/2019", "20191225000000", "20191225235959"),
        ("3.3.2019", "20190303000000", "20190303235959"),
        ("yesterday", "20240228000000", "20240228235959"),
        ("3 years ago", "20210228000000", "20210228235959"),
        ("2 Months ago", "20231229000000", "20231229235959"),
        ("last month", "20240101000000", "20240131235959"),
        ("this year", "20240101000000", "20241231235959"),
    ],
)
def test_a_time_covers_its_whole_period(monkeypatch, text, start, end):
    monkeypatch.setattr(times, "now", lambda: datetime(2024, 2, 29, 9, tzinfo=UTC))
    assert tuple(map(times.stamp, times.parse_period(text, "to"))) == (start, end)


@pytest.mark.parametrize(
    "text",
    [
        "2019-02-30",
        "201913",
        "20191",
        "0000",
        "soon",
        "1/2/19",
        "13/13/2019",
        "ma 2019",
        "99999 years ago",
        "２０１９",
    ],
)
def test_anything_else_is_refused_by_name(text):
    with pytest.raises(InvalidArgument, match=r"^to: expected a time such as"):
        times.parse_period(text, "to")
