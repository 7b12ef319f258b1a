"""The web's memory for people and agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pastweb.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from pastweb.client import Archive, AsyncArchive
    from pastweb.config import Config, load_config
    from pastweb.errors import PastwebError
    from pastweb.mcp import create_mcp_server
    from pastweb.model.capture import Capture
    from pastweb.model.document import Document
    from pastweb.model.query import Query
    from pastweb.providers.base import Provider, ProviderSettings
    from pastweb.providers.visit import Visit

__all__ = [
    "Archive",
    "AsyncArchive",
    "Capture",
    "Config",
    "Document",
    "PastwebError",
    "Provider",
    "ProviderSettings",
    "Query",
    "Visit",
    "__version__",
    "create_mcp_server",
    "load_config",
]

# Imported on first use, so that a command starts without paying for the others.
_HOMES = {
    "client": ("Archive", "AsyncArchive"),
    "config": ("Config", "load_config"),
    "errors": ("PastwebError",),
    "model.capture": ("Capture",),
    "model.document": ("Document",),
    "model.query": ("Query",),
    "providers.base": ("Provider", "ProviderSettings"),
    "providers.visit": ("Visit",),
    "mcp": ("create_mcp_server",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"pastweb.{module}"), name)
    raise AttributeError(f"module 'pastweb' has no attribute {name!r}")
