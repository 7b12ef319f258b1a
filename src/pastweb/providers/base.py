"""What a provider is."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta

from pastweb.config import Address, Settings
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.model.times import EARLIEST

if TYPE_CHECKING:
    from pastweb.net.http import Reply
    from pastweb.providers.visit import Visit

PerMinute = Annotated[float, Meta(ge=0)]
Pool = Literal["index", "replay"]


class ProviderSettings(Settings, frozen=True, kw_only=True):
    """What any `[providers.NAME]` table may hold. A dialect adds its own settings in a subclass."""

    dialect: str = ""
    title: str = ""
    url: Address | None = None
    """Replaces the scheme and host in all the provider's addresses."""
    index_per_minute: PerMinute | None = None
    """0 is unpaced. Unset, it is a polite default, and unpaced for an archive on your own network."""
    replay_per_minute: PerMinute | None = None
    connections_per_minute: Annotated[int, Meta(ge=0)] = 0
    """How many new connections paced requests may open to a host. 0 is any number."""
    one_pool: bool = False
    """Replays count against `index_per_minute` too."""
    one_at_a_time: bool = False
    """No burst, and no request to a host while another is under way, unless it is unpaced."""
    timeout_s: Annotated[float, Meta(gt=0)] = 90
    """For one request. Aggregators answer after their slowest archive, which can take over a minute."""
    known_page: str = ""
    """A URL that the archive is known to hold, for `providers --check`."""
    known_collection: str = ""


class Provider(ABC):
    """Lists and reads one archive. All requests go through the `Visit`, which paces, retries and caches."""

    settings_type: ClassVar[type[ProviderSettings]] = ProviderSettings

    reads_bodies = True
    serves_renderings = False
    """Its bodies are its own renderings and not what sites sent, so it is tried last."""
    has_public_pages = True
    """Its snapshot URLs open in anyone's browser, so they can be linked to."""
    takes_collection = False
    is_replay_complete = False
    """A `NotHeld` from reading a `pointer` proves that it holds nothing, with no need to ask the index."""

    def __init__(self, name: str, settings: ProviderSettings | None = None) -> None:
        self.name = name
        self.settings = settings or self.settings_type()

    @property
    def addresses(self) -> tuple[str, ...]:
        """Where it sends requests, as declared. Their origins are trusted even if they are not public."""
        return ()

    @property
    def aliases(self) -> tuple[str, ...]:
        """Addresses at the other hosts that its links and redirects may name."""
        return ()

    @property
    def needs(self) -> str:
        """What the user must supply or know, in a few words."""
        return ""

    @abstractmethod
    def captures(self, query: Query, visit: "Visit") -> AsyncIterator[Capture | Iterable[Capture]]:
        """Rows by key and then stamp, or newest first if the query says so: one at a time, or many.

        Ending means that there are no more. Anything else must raise a ProviderError.
        """

    @abstractmethod
    async def read(self, capture: Capture, visit: "Visit") -> Document | Capture:
        """The capture that was really served, or the one that the archive points to instead.

        An archived redirect or error is a Document like any other. Raises NotHeld if there is nothing.
        """

    def pointer(self, url: str, time: datetime, visit: "Visit") -> Capture | None:
        """Something to `read` that leads to the capture nearest this time, if the index can be spared so."""
        return None

    def recognise(self, snapshot_url: str) -> Capture | None:
        """Something to `read`, if this is one of its snapshot URLs.

        Where the URL is only an id, return `self.unread(...)`.
        """
        return None

    def raw_url(self, capture: Capture) -> str | None:
        """Where anyone gets this capture's bytes alone, as an `<img>` needs them."""
        return None

    def throttle_s(self, reply: "Reply", pool: Pool) -> float:
        """How long to leave the host alone, if this is its own way of saying 429."""
        return 0

    def meet(self, others: Sequence["Provider"]) -> None:  # noqa: B027
        """Told of the client's other providers, for one that points to captures which they hold."""

    def unread(self, snapshot_url: str, locator: str | None = None) -> Capture:
        """A capture whose URL and time only reading it will tell."""
        return Capture(self.name, "", EARLIEST, "", "", snapshot_url, locator=locator)

    def rebase(self, address: str) -> str:
        """A declared address, at the scheme and host of the `url` setting if there is one."""
        if not self.settings.url:
            return address
        _, slash, path = address.partition("://")[2].partition("/")
        return f"{self.settings.url.rstrip('/')}{slash}{path}"

    def relocate(self, address: str) -> str:
        """Any address, rebased if it is at a declared host and the `url` setting has left those hosts."""
        url, declared = self.settings.url, self._declared_hosts
        has_left = url and host_of(url) not in declared
        return self.rebase(address) if has_left and host_of(address) in declared else address

    @cached_property
    def origins(self) -> frozenset[str]:
        return frozenset(urls.origin(self.rebase(address)) for address in self.addresses)

    @cached_property
    def hosts(self) -> frozenset[str]:
        """Every host that is this archive: declared, an alias, or the `url` setting's."""
        return self._declared_hosts | {host_of(origin) for origin in self.origins}

    @cached_property
    def _declared_hosts(self) -> frozenset[str]:
        return frozenset(map(host_of, (*self.addresses, *self.aliases)))


def host_of(address: str) -> str:
    """The host and port as written, whatever the scheme. It takes templates, and addresses with no scheme."""
    return re.sub(r"^https?://|[/?#].*", "", address.lower(), flags=re.DOTALL)
