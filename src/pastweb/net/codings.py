"""Undo a body's Content-Encoding, within a size limit."""

import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple

from pastweb.model.document import Headers, header, media_type

GZIP_MAGIC = b"\x1f\x8b\x08"
_TEXT_MARKERS = ("text/", "html", "xml", "json", "javascript")


class Decoded(NamedTuple):
    body: bytes
    is_whole: bool = True
    """False when the stream ended early or was stopped at the limit."""


def decode_body(received: bytes, headers: Headers, max_bytes: int) -> Decoded:
    """Archives keep stale and blank encoding headers, so a coding is undone only if the bytes agree."""
    declared = ",".join(value for name, value in headers if name.lower() == "content-encoding")
    codings = [name for coding in declared.lower().split(",") if (name := coding.strip()) in _DECODERS]
    kind = media_type(header(headers, "content-type")) or ""
    if not codings and received.startswith(GZIP_MAGIC) and any(mark in kind for mark in _TEXT_MARKERS):
        codings = ["gzip"]
    body, is_whole = received, True
    for coding in reversed(codings[-3:]):
        if body and (decoded := _DECODERS[coding](body, max_bytes + 1)):
            body, is_whole = decoded.body, is_whole and decoded.is_whole
    return Decoded(body[:max_bytes], is_whole and len(body) <= max_bytes)


def unchunked(payload: bytes) -> bytes:
    """Bytes that are not chunks are passed on as they are."""
    import io

    from warcio.bufferedreaders import ChunkedDataReader

    return bytes(ChunkedDataReader(io.BytesIO(payload)).read())


def _gzip(data: bytes, limit: int) -> Decoded | None:
    import gzip
    import io

    if not data.startswith(GZIP_MAGIC):
        return None
    body = bytearray()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while len(body) < limit and (chunk := stream.read1(1 << 18)):
                body += chunk
    except (EOFError, zlib.error):
        return Decoded(bytes(body), is_whole=False)
    except gzip.BadGzipFile as error:
        # Servers pad the end of a stream, which harms nothing; a failed checksum does.
        return Decoded(bytes(body), is_whole=str(error).startswith("Not a gzipped file"))
    return Decoded(bytes(body))


def _deflate(data: bytes, limit: int) -> Decoded | None:
    for window_bits in (zlib.MAX_WBITS, -zlib.MAX_WBITS):  # servers send it with and without the zlib wrapper
        stream = zlib.decompressobj(window_bits)
        try:
            body = stream.decompress(data, limit)
        except zlib.error:
            continue
        if (stream.eof and not stream.unused_data) or not _is_plain_text(data):
            return Decoded(body, stream.eof)
    return None


def _brotli(data: bytes, limit: int) -> Decoded | None:
    import brotli

    stream = brotli.Decompressor()
    try:
        body = stream.process(data, output_buffer_limit=limit)
    except brotli.error:
        return None
    if stream.is_finished() or (body and not _is_plain_text(data)):
        return Decoded(body, stream.is_finished())
    return None


def _is_plain_text(data: bytes) -> bool:
    """Bare deflate and Brotli have no signature, so text can pass for the start of a stream."""
    return all(0x20 <= byte < 0x7F or byte in b"\t\r\n" for byte in data[:64])


def _zstd(data: bytes, limit: int) -> Decoded | None:
    import io

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    body = bytearray()
    try:
        with zstd.ZstdFile(io.BytesIO(data)) as stream:
            while len(body) < limit and (chunk := stream.read1(1 << 18)):
                body += chunk
    except (EOFError, zstd.ZstdError):
        return Decoded(bytes(body), is_whole=False) if data.startswith(b"\x28\xb5\x2f\xfd") else None
    return Decoded(bytes(body))


_DECODERS: dict[str, Callable[[bytes, int], Decoded | None]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
