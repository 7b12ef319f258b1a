"""Times as people type them, as archives stamp them, and as answers show them. All are UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec import to_builtins

from pastweb.errors import InvalidArgument

EARLIEST = datetime.min.replace(tzinfo=UTC)
LATEST = datetime.max.replace(tzinfo=UTC)
ACCEPTED = "a time such as 2019, 2019-03, 20190301120000 or 2019-03-01T12:00:00Z"

_TICK = timedelta(microseconds=1)
_DIGITS = re.compile(r"(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?()", re.ASCII)
_ISO = re.compile(
    r"(\d{4})(?:-(\d\d)|-?(\d\d)-?(\d\d)"
    r"(?:[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,]\d+)?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?)",
    re.ASCII | re.IGNORECASE,
)


_HTTP_DATE = re.compile(r"\w{3}, (\d\d) (\w{3}) (\d{4}) (\d\d:\d\d:\d\d) GMT", re.ASCII)
_MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTHS = {name[:3]: f"{number:02}" for number, name in enumerate(_MONTH_NAMES, 1)}
_UNIT_DAYS = {"day": 1, "week": 7}
_UNIT_MONTHS = {"month": 1, "year": 12}


class Period(NamedTuple):
    """A stretch of time, both ends included."""

    start: datetime = EARLIEST
    end: datetime = LATEST

    def holds(self, time: datetime) -> bool:
        return self.start <= time <= self.end

    @property
    def is_exact(self) -> bool:
        """Whether it names one second, and so one capture."""
        return self.end - self.start < timedelta(seconds=1)

    @property
    def is_closed(self) -> bool:
        """Whether it ended long enough ago that archives have indexed what they took in it."""
        return self.end < now() - timedelta(days=1)


ALL_TIME = Period()
OLDEST = Period(datetime(1990, 1, 1, tzinfo=UTC), datetime(1990, 1, 1, 23, 59, 59, tzinfo=UTC))
"""Before the web, so that the capture nearest to it is the first."""
_OLDEST_WORDS = ("oldest", "earliest", "first")
_NEWEST_WORDS = ("now", "latest", "newest", "last", "most recent")


def now() -> datetime:
    return datetime.now(UTC)


def end_of_today() -> datetime:
    """What an archive is asked for in place of now, so that the question is the same one all day."""
    return now().replace(hour=23, minute=59, second=59, microsecond=0)


def as_utc(time: datetime) -> datetime:
    """A time without a zone is taken to be UTC."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def second_of(time: datetime) -> Period:
    return Period(time.replace(microsecond=0), time.replace(microsecond=999_999))


def parse_period(text: str, argument: str) -> Period:
    """The whole period that a full or partial time covers."""
    if text.lower() in _OLDEST_WORDS:
        return OLDEST
    if text.lower() in _NEWEST_WORDS:
        return Period(now(), LATEST)
    try:
        periods = {_parse_iso(reading) for reading in _readings(text)} - {None}
    except (ValueError, OverflowError) as error:
        raise InvalidArgument.expected(argument, f"{ACCEPTED} that is on the calendar", text) from error
    if len(periods) > 1:
        raise InvalidArgument.of(argument, f"{text!r} may be {' or '.join(_readings(text))}; write it so")
    if not (period := next(iter(periods), None)):
        raise InvalidArgument.expected(argument, ACCEPTED, text)
    return period


def _readings(text: str) -> list[str]:
    """What a time may mean, in ISO 8601 as far as it is understood."""
    if _DIGITS.fullmatch(text) or _ISO.fullmatch(text):
        return [text]
    words = re.sub(r" ?(utc|gmt)$", "z", " ".join(text.lower().replace(",", " ").split()))
    if relative := _relative(words):
        return [relative]
    date = re.sub(r"[ t]\d\d:\d\d.*", "", words)
    clock = words.removeprefix(date)
    date = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* |(?<=\d)(st|nd|rd|th)\b( of)?", "", date)
    parts = re.split(r"[ /.-]+", date)
    months = [n for n, name in enumerate(_MONTH_NAMES, 1) for part in parts if _is_short_for(part, name)]
    years = [part for part in parts if re.fullmatch("[0-9]{4}", part)]
    others = [int(part) for part in parts if re.fullmatch("[0-9]{1,2}", part)]
    if len(years) != 1 or len(months) > 1 or len(parts) != 1 + len(months) + len(others):
        return []
    orders = [months + others]
    if not months and parts[0] != years[0]:  # some countries put the day first, and some the month
        orders = [order for order in sorted([others, others[::-1]]) if order[0] <= 12] or orders
    return [years[0] + "".join(f"-{number:02}" for number in order) + clock for order in orders]


def _is_short_for(word: str, name: str) -> bool:
    return len(word) >= 3 and name.lower().startswith(word)


def _relative(words: str) -> str | None:
    """A whole day or more, so that a continuation that repeats the words means the same."""
    words = {"today": "0 days ago", "yesterday": "1 day ago"}.get(words, words)
    match = re.fullmatch(
        r"(?:(this|last) (month|year))|(a|one|[0-9]{1,5}) (day|week|month|year)s? ago", words
    )
    if not match:
        return None
    amount, unit = match[1] or match[3], match[2] or match[4]
    count, today = int(amount) if amount.isdigit() else int(amount != "this"), now().date()
    if unit in _UNIT_DAYS:
        return str(today - timedelta(days=count * _UNIT_DAYS[unit]))
    year, month = divmod(today.year * 12 + today.month - 1 - count * _UNIT_MONTHS[unit], 12)
    if match[1]:
        return f"{year}" if unit == "year" else f"{year}-{month + 1:02}"
    return f"{year:04}-{month + 1:02}-{min(today.day, _period([year, month + 1], 'Z').end.day):02}"


def _parse_iso(text: str) -> Period | None:
    if match := _DIGITS.fullmatch(text):
        *fields, zone = match.groups()
    elif match := _ISO.fullmatch(text):
        year, lone_month, month, *rest, zone = match.groups()
        fields = [year, lone_month or month, *rest]
    else:
        return None
    return _period([int(field) for field in fields if field], (zone or "Z").upper())


def _period(fields: list[int], zone: str) -> Period:
    tzinfo = datetime.fromisoformat(f"2000-01-01T00:00{zone}").tzinfo
    year, month, day, hour, minute, second = fields + [1, 1, 1, 0, 0, 0][len(fields) :]
    start = datetime(year, month, day, hour, minute, second, tzinfo=tzinfo)
    if len(fields) == 1:
        end = LATEST.replace(year=year)
    elif len(fields) == 2:
        end = (start + timedelta(days=31)).replace(day=1) - _TICK
    else:
        end = start + (timedelta(seconds=(86_400, 3_600, 60, 1)[len(fields) - 3]) - _TICK)
    return Period(start.astimezone(UTC), end.astimezone(UTC))


def parse_window(start: str, end: str, arguments: tuple[str, str] = ("from", "to")) -> Period:
    """The period between two optional times, each covering its whole period."""
    for argument, text, other_end in (
        (arguments[0], start, _NEWEST_WORDS),
        (arguments[1], end, _OLDEST_WORDS),
    ):
        if text.lower() in other_end:  # nothing could lie within, which would read as "nothing archived"
            raise InvalidArgument.expected(argument, ACCEPTED, text)
    window = Period(
        parse_period(start, arguments[0]).start if start.lower() not in ("", *_OLDEST_WORDS) else EARLIEST,
        parse_period(end, arguments[1]).end if end else LATEST,
    )
    if window.start > window.end:
        raise InvalidArgument.expected(arguments[0], f"a time no later than the end ({end})", start)
    return window


def parse_stamp(digits: str) -> tuple[datetime, bool] | None:
    """An archive's stamp as a time, and whether that time is only an estimate. None if it is no time."""
    if len(digits) == 14 and digits.isdigit() and (time := _from_digits(digits)):
        return time, False
    if not (digits.isascii() and digits.isdigit() and len(digits) >= 4):
        return None
    # Some crawls of the year 2000 have two zeros inserted before the month or the day.
    for position in (4, 6):
        if digits[position : position + 2] == "00":
            digits = digits[:position] + digits[position + 2 :]
            break
    for length in range(min(len(digits), 14) // 2 * 2, 3, -2):
        if time := _from_digits(digits[:length] + "00000101000000"[length:]):
            return time, True
    return None


def _from_digits(digits: str) -> datetime | None:
    try:
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}Z")
    except ValueError:
        return None


def parse_http_date(text: str) -> datetime | None:
    try:
        # A TimeMap has very many dates, nearly all in this form, and the general parser is slow.
        if (usual := _HTTP_DATE.fullmatch(text)) and (month := _MONTHS.get(usual[2])):
            return datetime.fromisoformat(f"{usual[3]}-{month}-{usual[1]}T{usual[4]}Z")
        from email.utils import parsedate_to_datetime

        return as_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def http_date(time: datetime) -> str:
    from email.utils import format_datetime

    return format_datetime(time, usegmt=True)


def iso(time: datetime) -> str:
    """`2019-03-01T12:00:00Z`"""
    return f"{to_builtins(time)[:19]}Z"  # six times as fast as isoformat, for long listings


def stamp(time: datetime) -> str:
    """`20190301120000`"""
    return f"{time.year:04}{time:%m%d%H%M%S}"


def duration(span: timedelta) -> str:
    """A length of time in the largest unit that keeps it readable: `40 s`, `3 days`, `2.5 years`."""
    seconds = abs(span.total_seconds())
    if seconds >= 730 * 86_400:
        return f"{seconds / (365.25 * 86_400):.1f} years"
    for unit, size in (("days", 86_400), ("hours", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
