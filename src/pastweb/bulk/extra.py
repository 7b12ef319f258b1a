"""What the `cluster` extra provides, with advice where it is missing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pastweb.errors import InvalidArgument, NeedsSetup, PastwebError, StoreError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def require(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise NeedsSetup("install the cluster extra: pip install 'pastweb[cluster]'")


@contextmanager
def database(**settings: Any) -> Iterator["DuckDBPyConnection"]:
    """DuckDB, spilling to a temporary folder and never downloading an extension."""
    import tempfile

    require("duckdb")
    import duckdb

    with tempfile.TemporaryDirectory(prefix="pastweb-", ignore_cleanup_errors=True) as folder:
        fixed: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": folder}
        with duckdb.connect(config=fixed | settings) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield connection


class Place:
    """A folder or file on this machine, or at any URL that fsspec knows."""

    def __init__(self, location: str, argument: str) -> None:
        require("fsspec")
        from fsspec.core import url_to_fs
        from fsspec.implementations.local import LocalFileSystem

        self._argument = argument
        self.shown = re.sub(r"//[^/?#]*@", "//", location)
        if re.match(r"(?i)https?://", location):
            raise InvalidArgument.expected(
                argument, "a folder, or a URL such as s3://bucket/folder", self.shown
            )
        try:
            self.files, self.path = url_to_fs(location)
        except ImportError as error:
            raise NeedsSetup(f"{argument}: {error}") from error
        except (ValueError, OSError) as error:
            raise InvalidArgument(f"{argument}: {self.shown!r} cannot be used: {error}") from error
        self.is_local = isinstance(self.files, LocalFileSystem)
        self._location = self.path if self.is_local else location

    def __reduce__(self) -> tuple[type["Place"], tuple[str, str]]:
        """A worker connects for itself, and with its own credentials."""
        return Place, (self._location, self._argument)

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except PastwebError:
            raise
        except Exception as error:  # each file system has errors of its own
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
            raise StoreError(f"{self._argument}: cannot {verb} {self.shown}: {cause}") from error
