"""Turn one typed function into everything that the surfaces need: names, checks and schemas."""

import inspect
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    TypeVar,
    get_args,
    get_origin,
)

import msgspec
from msgspec import Meta, Struct

from pastweb.config import Config
from pastweb.errors import InvalidArgument
from pastweb.model.capture import Capture
from pastweb.operations import calls, synonyms, table
from pastweb.operations.result import Result, WithNotes
from pastweb.text.converted import cache_dir

if TYPE_CHECKING:
    from pastweb.context import Context

_WIRE_NAMES = {"max_chars": "maxChars", "from_": "from"}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_IN_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
WITH_COMMAS = ("provider", "status", "language")
_LEAST_MILLISECONDS = 1_000


P = ParamSpec("P")
R = TypeVar("R", bound=Result, covariant=True)


def described(brief: str, in_full: str, **limits: Any) -> Meta:
    """Agents pay for the tool list in every conversation, so they get the brief words and people the full."""
    return Meta(description=brief, extra={"in_full": in_full}, **limits)


def as_list(value: object) -> list[object] | None:
    """Schemas allow no choice of types, so an agent may have to send its list as JSON text."""
    if isinstance(value, str) and re.match(r'\s*\[\s*"', value):
        with suppress(msgspec.MsgspecError, UnicodeError):
            return msgspec.json.decode(value, type=list[Any])
    return list(value) if isinstance(value, list | tuple) else None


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
        elif self.name in WITH_COMMAS and isinstance(value, list | tuple):
            value = ",".join(str(self._as_text(item)) for item in value)
        elif self.kind is str:
            value = self._as_text(value)
        elif self.kind is bool and isinstance(value, str):
            value = synonyms.TRUTH.get(value.lower(), value)
        try:
            return msgspec.convert(value, self._annotation, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InvalidArgument.expected(self.wire_name, self.accepted, value) from error

    def within_limit(self, value: object) -> tuple[object, str | None]:
        """A number that is too high as one that is not, and the words that say so."""
        try:
            number = msgspec.convert(value, float, strict=False)
        except (msgspec.ValidationError, UnicodeError):
            return value, None
        if not isinstance(most := self.meta.le, int | float) or not number > most:
            return value, None
        if self.name == "timeout" and _LEAST_MILLISECONDS <= number <= most * 1_000:
            return number / 1_000, f"was taken as milliseconds: {number / 1_000:g} s"
        return most, f"was lowered to {most:,}, the most that one call takes"

    def _as_text(self, value: object) -> object:
        if value is None or isinstance(value, bool | bytes | list | tuple | dict):
            return value
        if isinstance(value, Capture):
            return calls.address_of(value)
        text = str(os.fspath(value) if isinstance(value, os.PathLike) else value).strip()
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise InvalidArgument.expected(self.wire_name, "valid Unicode", text)
        return synonyms.choice_meant(text, self.choices) if self.choices else text

    def schema(self) -> dict[str, Any]:
        """JSON Schema in the few keywords that every model API accepts, with no maximum to refuse by."""
        schema = {
            "type": "array" if self.is_list else _JSON_TYPES[self.kind],
            "items": {"type": "string"} if self.is_list else None,
            "enum": list(self.choices) or None,
            "minimum": self.meta.ge if self.meta.ge not in (0, 1) else None,  # those go without saying
            "default": self.default or None,
            "description": self.meta.description or None,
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
    defaults: Callable[[Mapping[str, Any], bool], Mapping[str, object]] = lambda given, as_tool: {}
    """Those that depend on the other arguments, or on whether it is called as a tool."""
    combine: Callable[[Any, Mapping[str, Any]], Any] = lambda results, given: results
    """From the `Results` for several targets, and the arguments, to the answer."""


class Operation(Generic[P, R]):
    """Calling it checks the arguments and runs the function."""

    def __init__(self, function: Callable[Concatenate["Context", P], Awaitable[R]], traits: Traits) -> None:
        self.function = function
        self.traits = traits
        self.command = function.__name__.rstrip("_").replace("_", "-")
        self.description = " ".join((function.__doc__ or "").split())
        self.takes_several = self.command in table.TAKE_SEVERAL

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def arguments(self) -> list[Argument]:
        return [Argument(parameter) for parameter in self.signature.parameters.values()]

    @property
    def defaults(self) -> dict[str, Any]:
        return {argument.name: argument.default for argument in self.arguments}

    @property
    def tool_arguments(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.name not in self.traits.command_only]

    def _by_argument(self, given: Mapping[str, object], *, as_tool: bool) -> dict[Argument, object]:
        """Whatever they were called. Null and "" mean unset, even under a name that is not known."""
        offered = {each.name: each for each in (self.tool_arguments if as_tool else self.arguments)}
        words: dict[Argument, str] = {}
        for word, value in given.items():
            if value in (None, [], ()) or (isinstance(value, str) and not value.strip()):
                continue
            if not (name := synonyms.argument_meant(word, offered)):
                accepted = ", ".join(argument.wire_name for argument in offered.values()) or "none"
                raise InvalidArgument(f"unknown argument {word[:80]!r}; accepted: {accepted}")
            first = words.setdefault(offered[name], word)
            if first != word and given[first] != value:
                raise InvalidArgument.of(offered[name].wire_name, f"is given twice, as {first} and {word}")
        return {argument: given[word] for argument, word in words.items()}

    def check(self, given: Mapping[str, object]) -> dict[str, Any]:
        """The arguments as the function's keywords."""
        values = self._by_argument(given, as_tool=False)
        checked = {argument.name: argument.check(value) for argument, value in values.items()}
        for argument in self.arguments:
            if argument.is_required and argument.name not in checked:
                raise InvalidArgument.of(argument.wire_name, f"is required. {argument.meta.description}")
        return checked

    def bind(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> dict[str, object]:
        """A Python call's arguments, all by name."""
        return {**self.signature.bind_partial(*args).arguments, **kwargs}

    async def run(self, ctx: "Context", given: Mapping[str, object], *, as_tool: bool = False) -> R:
        cache_dir.set(ctx.config.cache_dir)
        function: Callable[..., Awaitable[R]] = self.function
        checked = self.check(given)
        return await function(ctx, **{**self.traits.defaults(checked, as_tool), **checked})

    def suited_to(self, given: Mapping[str, object]) -> "Operation[..., Result]":
        """Itself, or its form for several targets where they are given as a list."""
        targets = (
            self._by_argument(given, as_tool=False).get(self.arguments[0]) if self.takes_several else None
        )
        if as_list(targets) is None:
            return self
        from pastweb.operations.several import ForSeveral

        return ForSeveral(self)

    def for_tool(self, given: Mapping[str, object]) -> tuple[dict[str, object], list[str]]:
        """A tool call's arguments with each number that is too high lowered, and notes that say so."""
        values, notes = {}, []
        for argument, value in self._by_argument(given, as_tool=True).items():
            values[argument.name], change = argument.within_limit(value)
            notes += [f"{argument.wire_name} {change}"] if change else []
        return values, notes

    async def run_as_tool(self, ctx: "Context", given: Mapping[str, object]) -> Result:
        values, notes = self.for_tool(given)
        result = await self.suited_to(values).run(ctx, values, as_tool=True)
        return WithNotes(result=result, notes=notes) if notes else result

    def schema(self) -> dict[str, Any]:
        properties = {argument.wire_name: argument.schema() for argument in self.tool_arguments}
        schema = {"type": "object", "properties": properties}
        if self.takes_several:
            properties[self.arguments[0].wire_name]["description"] += "; or JSON list"
        required = [argument.wire_name for argument in self.arguments if argument.is_required]
        return schema | ({"required": required} if required else {})


def operation(
    **traits: Any,
) -> Callable[[Callable[Concatenate["Context", P], Awaitable[R]]], Operation[P, R]]:
    """Declare an operation. The docstring describes it; its first sentence is the summary."""
    return lambda function: Operation(function, Traits(**traits))
