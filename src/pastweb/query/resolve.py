"""What a `target` and a `provider` argument come to: which URL, and whom to ask."""

import asyncio

from msgspec import Struct

from pastweb.config import FetchSettings
from pastweb.errors import InvalidArgument, NoAnswer, NothingToRead, ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.entry import is_entry_id
from pastweb.model.failure import Failure
from pastweb.model.secrets import has_secret
from pastweb.model.target import Target, parse_target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.text import present


class Resolved(Struct, frozen=True):
    target: Target
    providers: list[Provider]
    label: str
    """For `[provider=…]`."""
    shown: str
    """The target as it was typed, without credentials."""
    pin: Capture | None = None
    """The capture that a snapshot URL or entry id names."""
    document: Document | None = None
    """That capture, where it had to be read to learn its URL."""
    notes: tuple[str, ...] = ()

    @property
    def period(self) -> Period | None:
        """The time that the target pins. A snapshot URL may give only a year, or none."""
        if self.pin is None or not self.pin.stamp:
            return None
        if self.pin.estimated and not self.document:
            return times.parse_period(self.pin.stamp, "target")
        return times.second_of(self.pin.time)

    def page_url(self) -> str:
        if self.target.scope != "exact":
            raise InvalidArgument.expected(
                "target", "one page; snapshots and diff take a wildcard", self.shown
            )
        return self.target.url


async def resolve(
    inquiry: Inquiry, target: str, provider: str, argument: str = "target", *, has_entry: bool = False
) -> Resolved:
    """`has_entry` says that another argument of the call is an entry id."""
    registry = inquiry.registry
    named = registry.named(provider)
    pin, document = await _pinned(inquiry, target, argument)
    parsed = _target_of(target, pin, document, argument)
    providers, notes = (named, ()) if named else _unnamed_providers(inquiry, parsed, pin, has_entry)
    if inquiry.collection and not any(provider.takes_collection for provider in providers):
        takers = ", ".join(provider.name for provider in registry if provider.takes_collection)
        raise InvalidArgument.of("collection", f"no provider asked takes one; those that do: {takers}")
    if pin and pin.collection and not inquiry.collection:
        inquiry.collection = pin.collection
    label = "all" if providers is registry.default else ",".join(provider.name for provider in providers)
    return Resolved(parsed, providers, label, urls.without_credentials(target), pin, document, notes)


def _target_of(text: str, pin: Capture | None, document: Document | None, argument: str) -> Target:
    if document:
        return Target(document.capture.url)
    if pin and pin.stamp and not pin.estimated:  # one capture, even if its URL ends in `*`
        return Target(urls.parse_url(pin.url, argument))
    return parse_target(pin.url if pin else text, argument)


def _unnamed_providers(
    inquiry: Inquiry, target: Target, pin: Capture | None, has_entry: bool
) -> tuple[list[Provider], tuple[str, ...]]:
    """Whom to ask when the call names nobody, with a note if that is fewer than a user would expect."""
    registry = inquiry.registry
    if pin:
        return [registry[pin.provider]], ()
    if is_private(inquiry.network.config.fetch, target):
        return [registry.local], ("a private address is never sent to a public archive unless one is named",)
    if has_entry:
        return [registry.local], ("beside an entry id, no public archive is asked unless one is named",)
    return registry.default, ()


def is_pin(inquiry: Inquiry, text: str) -> bool:
    return is_entry_id(text) or inquiry.registry.recognise(text) is not None


def is_private(settings: FetchSettings, target: Target) -> bool:
    """Decided without DNS, as a lookup would itself tell someone about the name."""
    host, _ = urls.host_and_port(target.url)
    is_whole_top_level = (
        target.scope == "domain" and not urls.is_private_host(f"any.{host}") and host.isalpha()
    )
    # Whatever the port: archives take `http://` and `https://` as one page.
    entries = (*settings.allow, *settings.authorization)
    is_named = any(host == urls.host_and_port(f"http://{entry}")[0] for entry in entries)
    return is_named or has_secret(target.url) or (urls.is_private_host(host) and not is_whole_top_level)


async def _pinned(inquiry: Inquiry, target: str, argument: str) -> tuple[Capture | None, Document | None]:
    if is_entry_id(target):
        document = await asyncio.to_thread(inquiry.store.document, target)
        if document is None:
            raise NothingToRead(f"{argument}: the local archive has no entry {target}")
        if not urls.clean(document.capture.url):
            raise InvalidArgument.of(argument, f"entry {target} is not a page; open it with read")
        return document.capture, document
    pin = inquiry.registry.recognise(target) if len(target) <= urls.MAX_URL_CHARS else None
    if pin is None or (pin.url and not (pin.estimated and len(pin.stamp) >= 12)):
        return pin, None
    reading = inquiry.spawn(inquiry.read(pin))
    await inquiry.wait({reading})
    try:
        if not reading.done():
            raise inquiry.timed_out
        return reading.result().capture, reading.result()
    except ProviderError as error:
        shown = present.quoted(urls.without_credentials(target))
        raise no_answer(f"could not read {shown}", [Failure.of(pin.provider, error)]) from error


def no_answer(what: str, failures: list[Failure], notes: list[str] | None = None) -> NoAnswer:
    header = [f"{what}. This does not mean that nothing is archived.", *present.note_lines(notes or ())]
    message = present.answer(header, present.failed_providers(failures))
    return NoAnswer(message, failures, problem=present.answer(header))
