"""What a provider is."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec import Meta

from pastweb.config import Address, Settings
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query

if TYPE_CHECKING:
    from pastweb.providers.visit import Visit

PerMinute = Annotated[float, Meta(ge=0)]


class ProviderSettings(Settings, frozen=True, kw_only=True):
    """What any `[providers.NAME]` table may hold. A dialect adds its own settings in a subclass."""

    dialect: str = ""
    title: str = ""
    url: Address | None = None
    """Replaces the scheme and host in all the provider's addresses."""
    index_per_minute: PerMinute | None = None
    """0 is unpaced. Unset, it is a polite default, and unpaced for an archive on your own network."""
    replay_per_minute: PerMinute | None = None
    known_page: str = ""
    """A URL that the archive is known to hold, for `providers --check`."""
    known_collection: str = ""


class Provider(ABC):
    """Lists and reads one archive. All requests go through the `Visit`, which paces, retries and caches."""

    settings_type: ClassVar[type[ProviderSettings]] = ProviderSettings

    reads_bodies = True
    serves_renderings = False
    """Its bodies are its own renderings and not what sites sent, so it is tried last."""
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
    def needs(self) -> str:
        """What the user must supply or know, in a few words."""
        return ""

    @abstractmethod
    def captures(self, query: Query, visit: "Visit") -> AsyncIterator[Capture]:
        """Rows by key and then stamp, or newest first if the query says so.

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

        Where the URL is only an id, `url` and `stamp` are empty and `time` is `EARLIEST`.
        """
        return None

    def rebase(self, address: str) -> str:
        """A declared address, at the scheme and host of the `url` setting if there is one."""
        if not self.settings.url:
            return address
        _, slash, path = address.partition("://")[2].partition("/")
        return f"{self.settings.url.rstrip('/')}{slash}{path}"

    @property
    def origins(self) -> frozenset[str]:
        return frozenset(urls.origin(self.rebase(address)) for address in self.addresses)
