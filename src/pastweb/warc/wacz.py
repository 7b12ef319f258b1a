"""WACZ 1.1.1: a zip of WARC files, with an index, a list of pages, and a hash of each file.

Members are read in place and never extracted, so their names lead nowhere.
"""

import hashlib
import io
import json
import os
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.warc.reader import SUFFIXES, has_suffix
from pastweb.warc.stream import Damaged

WARC = "archive/data.warc.gz"
FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OverflowError)
"""What reading a damaged or encrypted member raises."""

_PACKAGE, _DIGEST = "datapackage.json", "datapackage-digest.json"
_MAX_RATIO = 100
_ALWAYS_ALLOWED_BYTES = 4 << 20
_MAX_PACKAGE_BYTES = 16 << 20
_LOCAL_HEADER = struct.Struct("<26xHH")


def is_one(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04")


def check_methods(package: zipfile.ZipFile) -> None:
    """zipfile puts no bound on what the other methods unpack to."""
    if {member.compress_type for member in package.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InvalidArgument("it is compressed by a method other than deflate")


class _Window(io.RawIOBase):
    """A stored member. zipfile's own reader seeks slowly, and one bad byte costs its last block."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._position = file, start, size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self._start + self._position)
        data = self._file.read(max(min(size, self._size - self._position), 0))
        self._position += len(data)
        return data


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        try:
            self._zip = zipfile.ZipFile(file)
        except FAULTS as error:
            raise InvalidArgument("its zip directory is damaged or cut off") from error
        size, members = file.seek(0, os.SEEK_END), self._zip.infolist()
        if sum(member.file_size for member in members) > max(_MAX_RATIO * size, _ALWAYS_ALLOWED_BYTES):
            raise InvalidArgument(f"it unpacks to more than {_MAX_RATIO} times its size, which is the limit")
        check_methods(self._zip)
        self.warcs = [one for one in members if has_suffix(one.filename.rpartition("/")[2], SUFFIXES)]
        if not self.warcs:
            raise InvalidArgument("it is a zip file with no WARC in it; unzip it, and import what it holds")

    def open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        if member.header_offset < 0:
            raise zipfile.BadZipFile("its place in the zip is wrong")
        if member.compress_type != zipfile.ZIP_STORED:
            return self._zip.open(member)
        self._file.seek(member.header_offset)
        name_and_extra = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        start = self._file.tell() + sum(name_and_extra)
        return cast("IO[bytes]", _Window(self._file, start, member.file_size))

    def check_hashes(self) -> Iterator[Damaged]:
        """`place` is the member's name."""
        names = {name for name in self._zip.namelist() if not name.endswith("/")}
        try:
            hashes = {str(one["path"]): _hash_of(one) for one in self._json(_PACKAGE)["resources"]}
            if _DIGEST in names:
                hashes[_PACKAGE] = str(self._json(_DIGEST)["hash"])
        except (*FAULTS, OSError, LookupError, TypeError):
            yield Damaged(_PACKAGE, "the list of hashes is damaged or missing")
            return
        for name in sorted(names - {*hashes, _PACKAGE, _DIGEST}):
            yield Damaged(name, f"it is not listed in {_PACKAGE}")
        if len(set(self._zip.namelist())) < len(self._zip.namelist()):
            yield Damaged(_PACKAGE, "the zip holds two files of one name")
        for name, expected in hashes.items():
            if name not in names:
                yield Damaged(name, "it is missing")
            elif not self._gives(name, expected):
                yield Damaged(name, "it does not match its hash")

    def _json(self, name: str) -> Any:
        with self._zip.open(name) as member:
            return json.loads(member.read(_MAX_PACKAGE_BYTES))

    def _gives(self, name: str, expected: str) -> bool:
        algorithm, _, digest = expected.partition(":")
        try:
            with self._zip.open(name) as member:
                found = hashlib.file_digest(cast("io.BufferedReader", member), algorithm)
            return found.hexdigest() == digest.lower()
        except (*FAULTS, OSError, TypeError):
            return False


def _hash_of(resource: Any) -> str:
    """Version 1.0 gave the algorithm apart."""
    if "hash" in resource:
        return str(resource["hash"])
    return f"{resource['hashing']}:{resource['stats']['hash']}"


class Writer:
    def __init__(self, package: zipfile.ZipFile) -> None:
        self._zip = package
        self.resources: list[dict[str, object]] = []

    def add(self, name: str, chunks: Iterable[bytes]) -> str:
        """Returns its hash. Members are stored, so that a viewer can read a range of one."""
        digest, size = hashlib.sha256(), 0
        info = zipfile.ZipInfo(name, times.now().timetuple()[:6])
        info.external_attr = 0o644 << 16
        with self._zip.open(info, "w", force_zip64=name == WARC) as member:
            for chunk in chunks:
                size += member.write(chunk)
                digest.update(chunk)
        hash = f"sha256:{digest.hexdigest()}"
        self.resources.append({"name": name.rpartition("/")[2], "path": name, "hash": hash, "bytes": size})
        return hash


@contextmanager
def writing(file: IO[bytes], software: str) -> Iterator[Writer]:
    with zipfile.ZipFile(file, "w") as package:
        yield (writer := Writer(package))
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "created": times.iso(times.now()),
            "software": software,
            "resources": writer.resources,
        }
        hash = writer.add(_PACKAGE, [json.dumps(description, indent=2).encode()])
        writer.add(_DIGEST, [json.dumps({"path": _PACKAGE, "hash": hash}).encode()])
