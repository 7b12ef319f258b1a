"""Numbers of things in words, and lists that name only their first few."""

from collections.abc import Iterable, Sequence

from pastweb.text.present import one_line


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """`a, b and 3 more`"""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def block(heading: str, lines: Iterable[object], unnamed: int) -> str:
    """Each line is indented, and kept to one line whatever it quotes."""
    rest = [f"and {unnamed} more"] if unnamed else []
    return "\n  ".join([f"{heading}:", *(one_line(str(line)) for line in lines), *rest])
