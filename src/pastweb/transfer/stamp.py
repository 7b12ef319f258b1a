"""RFC 3161 timestamps: an authority signs a file's hash together with the time."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.config import StampSettings
from pastweb.errors import ConfigError, InvalidArgument, ProviderError, StoreError, Unavailable
from pastweb.model import times, urls
from pastweb.model.failure import Failure
from pastweb.tasks import together

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from rfc3161_client import TimeStampResponse

    from pastweb.net.http import Http

_TIMEOUT_S = 20
_MAX_BYTES = 1_000_000
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END", re.DOTALL)
_TO_CERTIFICATES = (1, 1, 0, 3)
"""From the reply to its token, the token's content, the signed data in that, and its certificates."""


class Stamp(Struct, frozen=True):
    """One that has been verified."""

    file: str
    time: datetime
    signer: str
    root: str
    root_sha256: str

    def __str__(self) -> str:
        root = f"root {self.root} (SHA-256 {self.root_sha256})"
        return f"timestamp: {times.iso(self.time)} in {self.file}; signed by {self.signer}; {root}"


class Stamping(Struct, frozen=True):
    stamps: list[Stamp]
    failures: list[Failure]

    @property
    def exit_code(self) -> int:
        return int(not self.stamps)

    def lines(self) -> list[str]:
        lines = list(map(str, self.stamps)) or ["NOT STAMPED: no authority gave a timestamp that verifies"]
        return [*lines, *(f"no timestamp from {failure}" for failure in self.failures)]


class BadStamp(Unavailable):
    pass


class UnknownRoot(BadStamp):
    """The stamp is of the right hash, but anyone could have signed it."""


class Roots:
    """Mozilla's and the user's. Trust never comes from what is being checked."""

    def __init__(self, settings: StampSettings) -> None:
        import certifi

        self._all = [root for path in (Path(certifi.where()), *settings.roots) for root in _read_roots(path)]

    def behind(self, certificates: "list[Certificate]") -> "list[Certificate]":
        """Only these are parsed, since some old roots break today's rules."""
        from cryptography import x509

        issuers = {certificate.issuer.public_bytes() for certificate in certificates}
        named = (root for root in self._all if any(issuer in root for issuer in issuers))
        return list(map(x509.load_der_x509_certificate, named))


def _read_roots(path: Path) -> list[bytes]:
    try:
        data = path.read_bytes()
        if not (roots := list(map(base64.b64decode, _PEM.findall(data)))):
            from cryptography import x509

            x509.load_der_x509_certificate(data)
    except OSError as error:
        raise ConfigError(f"[stamp] roots: cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ConfigError(f"[stamp] roots: {path} holds no certificate, as PEM or DER") from error
    return roots or [data]


def names_for(file: Path) -> Iterator[Path]:
    """Where its stamps go: `NAME.tsr`, then `NAME.2.tsr`."""
    return (file.with_name(f"{file.name}{'' if n == 1 else f'.{n}'}.tsr") for n in count(1))


def stamps_of(file: Path) -> list[Path]:
    is_named = re.compile(re.escape(file.name) + r"(\.\d+)?\.tsr").fullmatch
    found = (path for path in file.parent.iterdir() if is_named(path.name) and path.is_file())
    return sorted(found, key=lambda path: (len(path.name), path.name))


def hash_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


class Stamper:
    """Make it before the work, so that a wrong setting costs none."""

    def __init__(self, http: "Http", settings: StampSettings) -> None:
        if not settings.authorities:
            raise InvalidArgument.of("stamp", "no authority is set. Name one in [stamp] authorities")
        self._http, self._authorities, self._roots = http, settings.authorities, Roots(settings)

    async def stamp(self, file: Path) -> Stamping:
        """Every authority is asked, and each reply that verifies is saved beside the file as it came."""
        digest = await asyncio.to_thread(hash_of, file)
        replies = await together(self._ask(url, digest) for url in self._authorities)
        sound = [reply for reply in replies if isinstance(reply, bytes)]
        stamps = []
        for reply, path in zip(sound, names_for(file), strict=False):
            try:
                with path.open("xb") as out:
                    out.write(reply)
            except OSError as error:
                raise StoreError(f"{file} is written, but not {path.name}: {error.strerror}") from error
            stamps.append(check(reply, path.name, digest, self._roots))
        return Stamping(stamps, [reply for reply in replies if isinstance(reply, Failure)])

    async def _ask(self, url: str, digest: bytes) -> bytes | Failure:
        from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

        from pastweb.net.http import Request

        # The builder takes only the data itself, which may not fit in memory, so its hash is put in after.
        query = TimestampRequestBuilder().data(digest).hash_algorithm(HashAlgorithm.SHA256).build()
        body = query.as_bytes().replace(query.message_imprint.message, digest)
        headers = {"Content-Type": "application/timestamp-query"}
        try:
            reply = await self._http.send(
                Request(url, _MAX_BYTES, _TIMEOUT_S, is_trusted=True, headers=headers, form=body)
            )
            if reply.status != 200:
                raise Unavailable(f"HTTP {reply.status}")
            check(reply.body, "", digest, self._roots, query.nonce)
        except ProviderError as error:
            return Failure.of(urls.without_credentials(url), error)
        return reply.body


def check(reply: bytes, name: str, digest: bytes, roots: Roots, nonce: int | None = None) -> Stamp:
    """Raises BadStamp. Certificates are judged as of the stamp's own time, and revocation is not checked."""
    from cryptography import x509
    from cryptography.hazmat.primitives.hashes import SHA256
    from rfc3161_client import decode_timestamp_response

    try:
        response = decode_timestamp_response(_with_certificates_sorted(reply))
        certificates = list(map(x509.load_der_x509_certificate, response.signed_data.certificates))
        (signed_by,) = response.signed_data.signer_infos
        signer = next(one for one in certificates if one.serial_number == signed_by.serial_number)
        info, candidates, signer_name = response.tst_info, roots.behind(certificates), _name(signer)
    except (ValueError, IndexError, StopIteration, x509.InvalidVersion) as error:
        raise BadStamp("it is a refusal, or no timestamp that can be read") from error
    if info.message_imprint.message != digest:
        raise BadStamp("it is the timestamp of other bytes")
    if nonce not in (None, info.nonce):
        raise BadStamp("it is the answer to another request")
    for root in candidates:
        if _is_signed_under(root, response, digest):
            fingerprint = root.fingerprint(SHA256()).hex()
            return Stamp(name, info.gen_time, signer_name, _name(root), fingerprint)
    if candidates:
        raise BadStamp("its signature or certificate does not verify")
    raise UnknownRoot(
        f"it names {signer_name} as its signer, under no root that is trusted here."
        " Get that authority's root from the authority, and name the file in [stamp] roots"
    )


def _is_signed_under(root: "Certificate", response: "TimeStampResponse", digest: bytes) -> bool:
    from rfc3161_client import VerificationError, VerifierBuilder

    try:
        return VerifierBuilder().add_root_certificate(root).build().verify(response, digest)
    except (VerificationError, ValueError):
        return False


def _name(certificate: "Certificate") -> str:
    from cryptography.x509 import NameOID

    common = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    return str(common[0].value) if common else certificate.subject.rfc4514_string()


def _with_certificates_sorted(reply: bytes) -> bytes:
    """DigiCert sends them out of DER's order, which the parser refuses. The signature does not cover them."""
    content = next(_elements(reply, slice(0, len(reply))))[1]
    for place in _TO_CERTIFICATES:
        content = list(_elements(reply, content))[place][1]
    ordered = sorted(reply[whole] for whole, _ in _elements(reply, content))
    return b"".join((reply[: content.start], *ordered, reply[content.stop :]))


def _elements(der: bytes, within: slice) -> Iterator[tuple[slice, slice]]:
    """Where each lies, and where its content does."""
    start = within.start
    while start < within.stop:
        size, content = der[start + 1], start + 2
        if size & 0x80:
            content += size & 0x7F
            size = int.from_bytes(der[start + 2 : content])
        yield slice(start, content + size), slice(content, content + size)
        start = content + size
