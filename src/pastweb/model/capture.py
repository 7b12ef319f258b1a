"""A capture: one archive's record that it saw one URL at one time."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import urls

LOCAL = "local"
REVISIT_TYPE = "warc/revisit"
EMPTY_DIGEST = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
"""The digest of no bytes. Redirects to different places share it, so it proves no two captures equal."""
_ONE_CRAWL = timedelta(days=1)


class Capture(Struct, frozen=True, omit_defaults=True, gc=False):
    provider: str
    url: str
    time: datetime
    stamp: str
    """The time in the archive's own digits, which replay needs even where they are no real date."""
    key: str
    """The SURT key of `url`; the archive's own where it gives one, since its rows are sorted by that."""
    snapshot: str
    """Where to see it: a URL at the archive, or the entry id of a page that you kept yourself."""
    status: int | None = None
    type: str | None = None
    digest: str | None = None
    """Base32 SHA-1 of the payload. Equal digests mean equal bytes; unequal ones prove nothing."""
    estimated: bool = False
    """The stamp is impossible, so `time` is an estimate and must not date a change."""
    holder: str | None = None
    """The archive that really holds it, when the provider only points to it or keeps a copy."""
    collection: str | None = None
    locator: str | None = None
    """What the provider needs to find the bytes again: an entry id, a file and range, a GUID."""
    imported_from: str | None = None
    """The archive that an imported file names as its source, which is only that file's word."""

    def as_entry(self, id: str) -> "Capture":
        """A page of your own, once it has been kept under this id."""
        return replace(self, snapshot=id, locator=id)

    @property
    def archive(self) -> str:
        """Whose capture it is, whoever lists it or keeps a copy."""
        return self.imported_from or self.holder or self.provider

    @property
    def is_private(self) -> bool:
        """You fetched, browsed or imported it, so it may show what only you were let see."""
        return self.provider == LOCAL and (not self.holder or bool(self.imported_from))

    def is_own_redirect(self, page: "Capture") -> bool:
        """Whether it only leads to another form of its address, at which `page` was taken.

        Archives file `http://x`, which redirects, together with `https://www.x`, the page. An index does not
        say where a redirect leads, so it is presumed harmless while that other form still answers.
        """
        if not self.is_redirect or self.url == page.url or not urls.is_same_page(self.url, page.url):
            return False
        is_upgrade = self.url.startswith("http://") and page.url.startswith("https://")
        return is_upgrade or self.time - page.time <= _ONE_CRAWL

    @property
    def presumed_status(self) -> int:
        """Where an archive gives no status, the capture is taken to be a page."""
        return self.status or 200

    @property
    def is_success(self) -> bool:
        return self.presumed_status < 300

    @property
    def is_error(self) -> bool:
        return self.presumed_status >= 400

    @property
    def is_redirect(self) -> bool:
        return self.status is not None and 300 <= self.status < 400

    @property
    def content_digest(self) -> str | None:
        """The digest, where it says something about the page."""
        return None if self.digest == EMPTY_DIGEST else self.digest
