"""DuckDB and the rest of the `cluster` extra, with advice where they are missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pastweb.errors import NeedsSetup

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

INSTALL = 'install the cluster extra, in a clone of pastweb: pip install ".[cluster]"'


def require(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise NeedsSetup(INSTALL)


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
