"""Entry ids: the names of sightings in the local archive."""

import re

_ENTRY_ID = re.compile(r"e-[0-9a-f]{16}")


def is_entry_id(text: str) -> bool:
    return _ENTRY_ID.fullmatch(text) is not None
