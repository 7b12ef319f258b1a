"""Replies that real services once gave."""

import json

from pastweb.testing import Answer


def recorded(shared, name, **changes):
    """`wayback/replay-200` as an answer."""
    path = shared / "recorded" / f"{name}.json"
    facts = json.loads(path.read_text(encoding="utf-8"))
    fields = {
        "body": path.with_suffix(".body").read_bytes(),
        "status": facts.get("status") or facts.get("likely_status") or 200,
        "headers": [tuple(pair) for pair in facts.get("response_headers") or ()],
    }
    return Answer(**fields | changes)


def recorded_target(shared, name):
    """The path and query that were asked for."""
    url = json.loads((shared / "recorded" / f"{name}.json").read_text(encoding="utf-8"))["url"]
    return "/" + url.split("/", 3)[3]
