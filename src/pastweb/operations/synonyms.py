"""The other words that callers use for our arguments and their values. No schema lists them."""

from collections.abc import Collection
from itertools import chain

# Each word of a row stands for the first of the row that the operation has. Those after `>` are only
# stood for: a diff's `from` is its `before`, but a listing's `before` is not plainly its `from` or its `to`.
_ARGUMENTS = (
    "target url urls id uri link snapshot snapshot_url entry_id file_id file_name > targets",
    "site domain url > target",
    "targets > target url",
    "limit max max_entries max_results num_results count n top_k",
    "from date_from from_date start start_date since > before",
    "to date_to to_date end end_date until > after",
    "timestamp at date time datetime year as_of when",
    "find query q phrase search text keyword keywords contains",
    "section heading page fragment anchor",
    "regex is_regex use_regex",
    "max_chars max_length max_characters",
    "offset start_index",
    "provider providers archive archives source",
    "type mime mime_type content_type",
    "status status_code",
    "order sort",
    "per collapse group_by",
    "context context_lines",
    "timeout timeout_seconds",
    "cache use_cache",
)
_VALUES = {
    "raw": ("html", "source"),
    "markdown": ("md",),
    "text": ("txt", "plain", "plaintext"),
    "newest": ("desc", "descending", "latest"),
    "oldest": ("asc", "ascending", "earliest"),
    # As the CDX API's `collapse` has them.
    "change": ("digest",),
    "url": ("urlkey",),
    "year": ("timestamp:4",),
    "month": ("timestamp:6",),
    "day": ("timestamp:8",),
}
TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def spelled(word: str, names: Collection[str]) -> str | None:
    """The name that is this very word, in another surface's spelling."""
    return word if word in names else next((name for name in names if _letters(name) == _letters(word)), None)


def argument_meant(word: str, names: Collection[str]) -> str | None:
    rows = (row for row in _ARGUMENTS if spelled(word, row.partition(">")[0].split()))
    words = chain([word], chain.from_iterable(map(str.split, rows)))
    return next(filter(None, (spelled(other, names) for other in words)), None)


def choice_meant(word: str, choices: Collection[str]) -> str:
    word = word.lower()
    return word if word in choices else next((one for one in choices if word in _VALUES.get(one, ())), word)


def _letters(name: str) -> str:
    """`maxChars`, `max_chars` and `--max-chars` are one name."""
    return name.lower().replace("_", "").replace("-", "")
