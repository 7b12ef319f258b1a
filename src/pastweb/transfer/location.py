"""Folders and files on this machine, or at any URL that fsspec knows."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any

from msgspec import Struct

from pastweb.errors import InvalidArgument, NeedsSetup, PastwebError, StoreError
from pastweb.model import urls
from pastweb.transfer.database import require

_PASSWORD = r"(//[^/?#:]*):[^/?#]*@"


class Location:
    def __init__(self, location: str, argument: str) -> None:
        require("fsspec")
        from fsspec.core import url_to_fs
        from fsspec.implementations.local import LocalFileSystem

        self._argument = argument
        self.shown = urls.without_credentials(location) if "://" in location else location
        if re.match(r"(?i)https?://", location):
            raise InvalidArgument.expected(
                argument, "a folder, or a URL such as s3://bucket/folder", self.shown
            )
        try:
            self.files, self.path = url_to_fs(location)
        except ImportError as error:
            raise NeedsSetup(f"{argument}: {error}") from error
        except (ValueError, OSError) as error:
            raise InvalidArgument.of(argument, f"{self.shown!r} cannot be used: {error}") from error
        self.is_local = isinstance(self.files, LocalFileSystem)
        self._location = self.path if self.is_local else re.sub(_PASSWORD, r"\1@", location)

    def __reduce__(self) -> tuple[type["Location"], tuple[str, str]]:
        """A worker connects for itself, and with its own credentials."""
        return Location, (self._location, self._argument)

    def path_to(self, *names: str) -> str:
        return "/".join([self.path.rstrip("/"), *names])

    def read(self, path: str, start: int | None = None, end: int | None = None, verb: str = "read") -> bytes:
        with self.reporting(verb):
            return bytes(self.files.cat_file(path, start=start, end=end))

    def contents(self, is_wanted: Callable[[str], bool]) -> list["RemoteFile"]:
        """The file itself, or those under the folder that have a wanted name and are not hidden."""
        with self.reporting("read"):
            found = self.files.find(self.path, detail=True)
        files = (RemoteFile(self, path, about["size"]) for path, about in sorted(found.items()))
        return [
            file
            for file in files
            if file.path == self.path
            or (is_wanted(file.name) and "/." not in file.path.removeprefix(self.path))
        ]

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except PastwebError:
            raise
        except Exception as error:  # each file system has errors of its own
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
            raise StoreError(f"{self._argument}: cannot {verb} {self.shown}: {cause}") from error


class RemoteFile(Struct, frozen=True):
    """As much of a `Path` as importing asks of one."""

    place: Location
    path: str
    size: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def open(self, mode: str) -> IO[bytes]:
        file: IO[bytes] = self.place.files.open(self.path, mode)
        return file

    def stat(self) -> Any:
        return SimpleNamespace(st_size=self.size)

    def __str__(self) -> str:
        return self.place.shown.rstrip("/") + self.path.removeprefix(self.place.path_to())
