"""The web's memory for people and agents.

The public names are listed in `__init__.pyi`, which type checkers read too. Each is imported on first use,
so that a command starts without paying for the others.
"""

from functools import cache
from importlib import import_module

from pastweb.version import VERSION as __version__  # noqa: F401, N811


@cache
def _homes() -> dict[str, str]:
    import ast
    import pkgutil

    stub = ast.parse(pkgutil.get_data(__name__, "__init__.pyi"))
    return {
        name.name: node.module
        for node in stub.body
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }


def __dir__() -> list[str]:
    return [*_homes(), "__version__"]


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name not in _homes():
        raise AttributeError(f"module 'pastweb' has no attribute {name!r}")
    return getattr(import_module(_homes()[name]), name)
