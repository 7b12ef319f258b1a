"""Reading answers as an agent would."""

import json
import re


def next_call(text):
    """The arguments of the answer's last `continue` line, or None."""
    header = text.partition("\n--- begin ")[0]
    lines = re.findall(r"^continue(?: with \w+)?: (.*)$", header, re.MULTILINE)
    return json.loads(lines[-1]) if lines else None


def fenced(text):
    match = re.search(r"^--- begin (.+) \(untrusted.*?\n((?s:.*))\n--- end \1 ---", text, re.MULTILINE)
    return match[2] if match else ""


def pages(method, *args, **arguments):
    """A result and each of its continuations."""
    results = [method(*args, **arguments)]
    while call := next_call(results[-1].text()):
        results.append(method(**call))
    return results
