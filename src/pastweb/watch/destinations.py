"""Where news goes besides the answer: an Atom feed, and Apprise's services. Sending blocks."""

import os
import re
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pastweb.errors import ConfigError, InvalidArgument, PastwebError
from pastweb.files import path_of, replace_file
from pastweb.model import times
from pastweb.watch import describe
from pastweb.watch.record import PageCheck

Send = Callable[[PageCheck], None]
"""Raises Undelivered."""

NOTIFY_VARIABLE = "PASTWEB_NOTIFY"

_ATOM = "http://www.w3.org/2005/Atom"
_GENERATOR = "pastweb"
_FEED_ENTRIES = 200
_FEED_CHARS = 20_000
_MESSAGE_CHARS = 1_400
"""Chat services refuse a message of 2,000."""
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Undelivered(PastwebError):
    pass


def notifiers() -> dict[str, Send]:
    """Each is named by its place in the variable, since its URL is a secret."""
    try:
        import apprise
    except ImportError as error:
        raise ConfigError("notify needs Apprise. Install pastweb with its extra: pastweb[notify]") from error

    addresses = re.split(r"\s+|,\s*(?=\w+://)", os.environ.get(NOTIFY_VARIABLE, "").strip())
    if not any(addresses):
        raise ConfigError(f"notify needs one or more Apprise URLs in the variable {NOTIFY_VARIABLE}")
    found: dict[str, Send] = {}
    for number, address in enumerate(addresses, 1):
        name, service = f"URL {number} of {NOTIFY_VARIABLE}", apprise.Apprise()
        if not service.add(address):
            raise ConfigError(f"{name} is not one that Apprise knows")
        found[name] = partial(_notify, service)
    return found


def _notify(service: Any, check: PageCheck) -> None:
    body = describe.plain(check, _MESSAGE_CHARS)
    # Called text, it is escaped for the services that take HTML.
    if not service.notify(title=describe.headline(check), body=body, body_format="text"):
        raise Undelivered("the service did not take it")


class Feed:
    """The file itself holds the earlier entries."""

    def __init__(self, name: str) -> None:
        self.path = path_of(name, "feed").resolve()

    def start(self) -> None:
        """So that it can be subscribed to before anything has changed."""
        try:
            if not (entries := self._read()):
                self._write(entries)
        except Undelivered as error:
            raise InvalidArgument.of("feed", f"{error}") from error

    def send(self, check: PageCheck) -> None:
        id = _id(f"{check.url} {check.before} {check.after} {check.time}")
        text = describe.plain(check, _FEED_CHARS)
        entry = _entry(id, describe.headline(check), times.iso(check.time), check.url, text)
        self._write([entry, *(other for other in self._read() if other.findtext("id") != id)])

    def _read(self) -> list[Element]:
        try:
            if not self.path.exists() or not (data := self.path.read_bytes()):
                return []
            feed = ElementTree.fromstring(data)
        except OSError as error:
            raise Undelivered(f"{self.path} cannot be read: {error.strerror}") from error
        except (ElementTree.ParseError, ValueError, LookupError):
            feed = Element("other")
        for element in feed.iter():
            element.tag = element.tag.removeprefix(f"{{{_ATOM}}}")
        if feed.findtext("generator") != _GENERATOR:
            raise Undelivered(f"{self.path} is not a feed that pastweb wrote, so it is left alone")
        return feed.findall("entry")

    def _write(self, entries: list[Element]) -> None:
        updated = max((entry.findtext("updated", "") for entry in entries), default=times.iso(times.now()))
        feed = Element("feed", xmlns=_ATOM)
        _add(feed, id=_id(self.path.as_uri()), title="Watched pages", updated=updated, generator=_GENERATOR)
        _add(SubElement(feed, "author"), name=_GENERATOR)
        feed.extend(entries[:_FEED_ENTRIES])
        ElementTree.indent(feed)
        try:
            replace_file(self.path, ElementTree.tostring(feed, "utf-8", xml_declaration=True))
        except OSError as error:
            raise Undelivered(f"{self.path} cannot be written: {error.strerror}") from error


def _id(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def _entry(id: str, title: str, updated: str, url: str, text: str) -> Element:
    entry = Element("entry")
    _add(entry, id=id, title=title, updated=updated)
    SubElement(entry, "link", href=url)
    SubElement(entry, "content", type="text").text = _NOT_XML.sub("", text)
    return entry


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_XML.sub("", text)
