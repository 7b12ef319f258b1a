"""Turn one typed function into everything that the surfaces need: names, checks and schemas."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from pastweb.config import Config
from pastweb.errors import InvalidArgument

if TYPE_CHECKING:
    from pastweb.context import Context

_WIRE_NAMES = {"max_chars": "maxChars", "from_": "from"}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_IN_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class Result(Struct, frozen=True, kw_only=True):
    """What an operation returns: fields for programs, and `text()` for people and agents."""

    def text(self) -> str:
        raise NotImplementedError

    def data(self) -> dict[str, Any]:
        """The fields, as JSON values."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    @property
    def exit_code(self) -> int:
        """1 where the answer reports a failure, such as a damaged file."""
        return 0

    def __str__(self) -> str:
        return self.text()


P = ParamSpec("P")
R = TypeVar("R", bound=Result, covariant=True)


def described(brief: str, in_full: str, **limits: Any) -> Meta:
    """Agents pay for the tool list in every conversation, so they get the brief words and people the full."""
    return Meta(description=brief, extra={"in_full": in_full}, **limits)


class Argument:
    """One parameter, written `Annotated[type, Meta(description=...)]`. Optional text defaults to ""."""

    def __init__(self, parameter: inspect.Parameter) -> None:
        self.name = parameter.name
        self.wire_name = _WIRE_NAMES.get(self.name, self.name)
        self.flag = self.name.rstrip("_").replace("_", "-")
        self.is_positional = parameter.kind is not parameter.KEYWORD_ONLY
        self.is_required = parameter.default is parameter.empty
        self.default = None if self.is_required else parameter.default
        self._annotation = parameter.annotation
        kind, meta = get_args(parameter.annotation)
        self.meta: Meta = meta
        self.help: str = (meta.extra or {}).get("in_full") or meta.description
        self.choices: tuple[str, ...] = get_args(kind) if get_origin(kind) is Literal else ()
        self.is_list = get_origin(kind) is not None and not self.choices
        self.kind: type = str if get_origin(kind) else kind

    @property
    def accepted(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        words = "a list of text" if self.is_list else _IN_WORDS[self.kind]
        if self.meta.max_length:
            return f"{words} no longer than {self.meta.max_length:,}"
        if self.meta.le is not None:
            return f"{words} from {self.meta.ge} to {self.meta.le:,}"
        return words if self.meta.ge is None else f"{words}, {self.meta.ge} or more"

    def check(self, value: object) -> Any:
        """The value in its declared type. Agents send "5" for 5 and 2019 for "2019"; both are taken."""
        if self.is_list:
            items = value if isinstance(value, list | tuple) else [value]
            value = [self._as_text(item) for item in items]
        elif self.kind is str:
            value = self._as_text(value)
        try:
            return msgspec.convert(value, self._annotation, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InvalidArgument.expected(self.wire_name, self.accepted, value) from error

    def _as_text(self, value: object) -> object:
        if value is None or isinstance(value, bool | bytes | list | tuple | dict):
            return value
        text = str(value).strip()  # numbers, dates and paths too
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise InvalidArgument.expected(self.wire_name, "valid Unicode", text)
        return text.lower() if self.choices else text

    def schema(self) -> dict[str, Any]:
        """JSON Schema in the few keywords that every model API accepts."""
        schema = {
            "type": "array" if self.is_list else _JSON_TYPES[self.kind],
            "items": {"type": "string"} if self.is_list else None,
            "enum": list(self.choices) or None,
            "minimum": self.meta.ge if self.meta.ge not in (0, 1) else None,  # those go without saying
            "maximum": self.meta.le,
            "default": self.default or None,
            "description": self.meta.description,
        }
        return {keyword: value for keyword, value in schema.items() if value is not None}


class Traits(Struct, frozen=True, kw_only=True):
    tool: str | None = None
    """Its name as an MCP tool; None keeps it to the library and the command line."""
    read_only: bool
    open_world: bool = True
    """Whether it may use the network."""
    is_offered: Callable[[Config], bool] = lambda config: True
    """Whether agents are told of it."""
    command_only: tuple[str, ...] = ()
    """Arguments that the library and the command line take, and tools do not."""


class Operation(Generic[P, R]):
    """Calling it checks the arguments and runs the function."""

    def __init__(self, function: Callable[Concatenate["Context", P], Awaitable[R]], traits: Traits) -> None:
        self.function = function
        self.traits = traits
        self.command = function.__name__.rstrip("_").replace("_", "-")
        self.description = " ".join((function.__doc__ or "").split())
        self.summary = self.description.partition(". ")[0].removesuffix(".")

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def arguments(self) -> list[Argument]:
        return [Argument(parameter) for parameter in self.signature.parameters.values()]

    @property
    def tool_arguments(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.name not in self.traits.command_only]

    def check(self, given: Mapping[str, object], *, as_tool: bool = False) -> dict[str, Any]:
        """Arguments under their wire or Python names, as the function's keywords. Null and "" mean unset."""
        offered = self.tool_arguments if as_tool else self.arguments
        known = {name: argument for argument in offered for name in (argument.name, argument.wire_name)}
        if unknown := [name for name in given if name not in known]:
            accepted = ", ".join(argument.wire_name for argument in offered) or "none"
            raise InvalidArgument(f"unknown argument {unknown[0][:80]!r}; accepted: {accepted}")
        checked = {
            known[name].name: known[name].check(value)
            for name, value in given.items()
            if value not in (None, [], ()) and not (isinstance(value, str) and not value.strip())
        }
        for argument in self.arguments:
            if argument.is_required and argument.name not in checked:
                raise InvalidArgument(f"{argument.wire_name}: is required. {argument.meta.description}")
        return checked

    def bind(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> dict[str, object]:
        """A Python call's arguments, all by name."""
        return {**self.signature.bind_partial(*args).arguments, **kwargs}

    async def run(self, ctx: "Context", given: Mapping[str, object], *, as_tool: bool = False) -> R:
        function: Callable[..., Awaitable[R]] = self.function
        return await function(ctx, **self.check(given, as_tool=as_tool))

    def schema(self) -> dict[str, Any]:
        schema = {
            "type": "object",
            "properties": {argument.wire_name: argument.schema() for argument in self.tool_arguments},
        }
        required = [argument.wire_name for argument in self.arguments if argument.is_required]
        return schema | ({"required": required} if required else {})


def operation(
    **traits: Any,
) -> Callable[[Callable[Concatenate["Context", P], Awaitable[R]]], Operation[P, R]]:
    """Declare an operation. The docstring describes it; its first sentence is the summary."""
    return lambda function: Operation(function, Traits(**traits))
