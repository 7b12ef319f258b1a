"""Keeping the tokens of a login out of what is imported."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from pastweb.model.document import Document
from pastweb.model.secrets import has_secret
from pastweb.text import tokens

_STEP = 8
"""Bytes in the machine word that `memoryview` calls Q."""


class SessionTokens:
    """Those of a browser's file, where one reply may repeat what only another names."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._short: set[tuple[str, bytes]] = set()
        self._by_word: dict[int, set[tuple[str, bytes]]] = {}

    def learn_from(self, reply: Document) -> None:
        found = set(tokens.tokens_in_reply(reply)) - self._known
        self._known |= found
        for token in found:
            # The longest part that no spelling of the token changes.
            part = max(re.findall(r"\w*", unquote(token), re.ASCII), key=len).encode()
            if len(part) >= 2 * _STEP - 1:
                for start in range(_STEP):
                    self._by_word.setdefault(_words(part[start:])[0], set()).add((token, part))
            elif tokens.Tokens([token], "").spellings:  # else it is too short or common to be sought
                self._short.add((token, part))

    def remove_from(self, document: Document) -> Document:
        url = document.capture.url
        whole = document.body + f"{url} {document.headers}".encode(errors="replace")
        return tokens.Tokens(self._found_in(whole), url).remove_from(document)

    def _found_in(self, data: bytes) -> Iterator[str]:
        """A long part covers a whole word wherever it lies, so one pass finds any number of them."""
        words = self._by_word.keys() & _words(data) if self._by_word else ()
        likely = self._short.union(*(self._by_word[word] for word in words))
        return (token for token, part in likely if part in data)


def _words(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) // _STEP * _STEP].cast("Q")


def without_login(document: Document) -> Document:
    """A crawler's pages keep their bytes. Only what may be part of a login is searched for tokens."""
    is_data = re.search("json|urlencoded", document.capture.type or "")
    if is_data or has_secret(document.capture.url) or any(tokens.tokens_in_headers(document.headers)):
        return tokens.without_secrets(document)
    return document
