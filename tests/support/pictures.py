"""Small files of the kinds that pages load."""

import struct
import zlib


def png(width=1):
    """A picture that a test knows again by its width."""

    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(bytes(width + 1))) + chunk(b"IEND", b"")


WOFF = b"wOFF\x00\x01\x00\x00\x00\x00\x00\x0c"
