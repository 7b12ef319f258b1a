"""The operation table. Every surface is built from it."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pastweb.errors import InvalidArgument

if TYPE_CHECKING:
    from pastweb.config import Config
    from pastweb.operations.declare import Operation
    from pastweb.operations.result import Result

COMMANDS = (
    "history",
    "snapshots",
    "content",
    "view",
    "diff",
    "providers",
    "fetch",
    "browse",
    "web-search",
    "search",
    "list",
    "read",
    "rebuild",
    "save",
    "links",
    "watch",
    "pull",
    "restore",
    "import",
    "export",
    "verify",
    "forget",
)
TAKE_SEVERAL = ("history", "snapshots", "content", "diff", "fetch")
"""Their first argument may be a list."""


def load(command: str) -> "Operation[..., Result]":
    """Only its own module is imported. A function named for a keyword or built-in ends in `_`."""
    name = _module_name(command)
    module = vars(import_module(f"pastweb.operations.{name}"))
    operation: Operation[..., Any] = module.get(f"{name}_") or module[name]
    return operation


def summary(command: str) -> str:
    """The first sentence of its description. It is read from the source: to import them all is slow."""
    name = _module_name(command)
    source = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
    description = re.split(rf"\nasync def {name}_?\(", source)[1].split('"""')[1]
    return " ".join(description.split()).partition(". ")[0].removesuffix(".")


def _module_name(command: str) -> str:
    return "import_" if command == "import" else command.replace("-", "_")


def tool(offered: "dict[str, Operation[..., Result]]", name: str) -> "Operation[..., Result]":
    if name not in offered:
        raise InvalidArgument.expected("tool", f"one of {', '.join(offered)}", name)
    return offered[name]


def tools(config: "Config") -> "dict[str, Operation[..., Result]]":
    """The operations that agents are offered, by tool name."""
    operations = [load(command) for command in COMMANDS]
    return {
        name: found for found in operations if (name := found.traits.tool) and found.traits.is_offered(config)
    }
