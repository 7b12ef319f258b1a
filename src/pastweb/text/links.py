"""The `links` format: one absolute link a line, followed by its text."""

from collections.abc import Iterable

from pastweb.text.written_links import bare_links


def link_lines(links: Iterable[tuple[str, str]]) -> str:
    """Each distinct link once, in order, with the first text that it was given."""
    labels: dict[str, str] = {}
    for url, label in links:
        labels[url] = labels.get(url) or " ".join(label.split())
    return "\n".join(f"{url} {label}".rstrip() for url, label in labels.items())


def written_urls(text: str) -> list[tuple[str, str]]:
    return [(link.url, "") for link in bare_links(text)]


def written_links(text: str) -> str:
    """The URLs that are spelled out in a text without markup."""
    return link_lines(written_urls(text))
