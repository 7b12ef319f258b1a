"""One operation for several targets: side by side, sharing the answer's size, each failing alone."""

import asyncio
import copy
from collections.abc import Awaitable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from pastweb.errors import Call, ConfigError, InvalidArgument, NoAnswer, PastwebError
from pastweb.model import urls
from pastweb.model.failure import Failure
from pastweb.operations.declare import Operation, as_list
from pastweb.operations.result import Result
from pastweb.progress import no_progress
from pastweb.tasks import together
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

R = TypeVar("R", bound=Result, covariant=True)

MAX_FOR_TOOLS = 20
_AT_ONCE = 8
_SHARED_CHARS = 20_000
_HEADER_CHARS = 500
_SHARED_ROWS = 100
_LATE_S = 2
_OF_ONE_TARGET = ("offset", "cursor", "digest", "out", "report")

is_one_of_several = ContextVar("is_one_of_several", default=False)


class Unanswered(Struct, frozen=True):
    target: str
    error: str
    kind: str
    """The name of the error that a call for it alone raises, such as `NothingToRead` or `NoAnswer`."""
    problem: str
    """`error` without its failures and its lines for programs."""
    next: Call | None = None
    failures: Sequence[Failure] = ()

    def text(self) -> str:
        return f"no answer for {present.quoted(present.shorten(self.target, 200))}: {self.error}"

    def data(self) -> dict[str, Any]:
        return {"target": self.target, "error": self.error, "kind": self.kind}


class Results(Result, Generic[R], frozen=True, kw_only=True):
    targets: list[str]
    results: Sequence[R | Unanswered]
    """One for each target, in the same order."""

    @property
    def exit_code(self) -> int:
        return int(any(isinstance(one, Unanswered) or one.exit_code for one in self.results))

    def headline(self) -> str:
        failed = sum(isinstance(one, Unanswered) for one in self.results)
        return f"{len(self.results)} target(s)" + (f"; {failed} with no answer" if failed else "")

    def text(self) -> str:
        answers = (f"[{n}/{len(self.results)}] {one.text()}" for n, one in enumerate(self.results, 1))
        return present.answer([self.headline()], *answers)

    def data(self) -> dict[str, Any]:
        return {"targets": self.targets, "results": [one.data() for one in self.results]}

    def _rows(self) -> list[tuple[Struct, ...]]:
        return [
            (_Source(target), *row)
            for target, one in zip(self.targets, self.results, strict=True)
            for row in ([(one,)] if isinstance(one, Unanswered) else one._rows() or [()])
        ]


class _Source(Struct):
    target: str


class ForSeveral(Operation[..., Result]):
    """A tool's targets share its timeout too. Elsewhere a list may be long, so each has its own."""

    def __init__(self, one: Operation[..., Result]) -> None:
        super().__init__(one.function, one.traits)
        self._one = one

    def check(self, given: Mapping[str, object]) -> dict[str, Any]:
        """With the list as the first argument."""
        first, values = self.arguments[0], self._by_argument(given, as_tool=False)
        names = [first.check(target) for target in as_list(values.pop(first)) or ()]
        checked = {argument.name: argument.check(value) for argument, value in values.items()}
        if name := next((name for name in _OF_ONE_TARGET if checked.get(name)), None):
            raise InvalidArgument.of(name, f"is for one {first.wire_name}, and not for several")
        return checked | {first.name: names}

    async def run(self, ctx: "Context", given: Mapping[str, object], *, as_tool: bool = False) -> Result:
        first, checked = self.arguments[0], self.check(given)
        names: list[str] = checked.pop(first.name)
        if as_tool and len(names) > MAX_FOR_TOOLS:
            raise InvalidArgument.expected(
                first.wire_name, f"at most {MAX_FOR_TOOLS} in one call", len(names)
            )
        answers = await self._answers(ctx, [*dict.fromkeys(names)], checked, as_tool)
        # What is wrong with the call, and not with a target, is said once.
        wrong = [one for one in answers.values() if isinstance(one, InvalidArgument)]
        if len(wrong) == len(answers) and len({*map(str, wrong)}) == 1:
            raise wrong[0]
        targets = [*map(urls.without_credentials, names)]
        results = [_as_result(target, answers[name]) for target, name in zip(targets, names, strict=True)]
        answer: Result = self.traits.combine(Results(targets=targets, results=results), checked)
        return answer

    async def _answers(
        self, ctx: "Context", names: list[str], checked: dict[str, Any], as_tool: bool
    ) -> dict[str, Result | PastwebError]:
        shared = checked | _shares(self.defaults, checked, len(names), as_tool=as_tool)
        limit_s = (self.defaults | checked)["timeout"] + _LATE_S if as_tool else None
        waiting, results = iter(names), dict[str, Result | PastwebError]()

        async def work() -> None:
            is_one_of_several.set(True)
            for name in waiting:
                given = shared | {self.arguments[0].name: name}
                results[name] = await _alone(limit_s, self._one.run(_own(ctx, name), given, as_tool=as_tool))
                ctx.progress("Targets", len(results), len(names))

        await together(work() for _ in range(MAX_FOR_TOOLS if as_tool else _AT_ONCE))
        return results


def _own(ctx: "Context", name: str) -> "Context":
    """With the same connections and store. One bar counts the targets, and findings name theirs."""
    own = copy.copy(ctx)
    own.network, own.store, own.registry = ctx.network, ctx.store, ctx.registry
    own.progress, own.found = no_progress, lambda text: ctx.found(f"{urls.without_credentials(name)}: {text}")
    return own


async def _alone(limit_s: float | None, work: Awaitable[R]) -> R | PastwebError:
    try:
        async with asyncio.timeout(limit_s):
            return await work
    except ConfigError:
        raise
    except PastwebError as error:
        return error
    except TimeoutError:
        return NoAnswer("its turn did not come within the timeout; ask for it again")


def _as_result(target: str, answer: Result | PastwebError) -> Result | Unanswered:
    if not isinstance(answer, PastwebError):
        return answer
    problem = str(answer) if answer.argument else answer.problem
    more = (answer.next, answer.failures) if isinstance(answer, NoAnswer) else ()
    return Unanswered(target, str(answer), type(answer).__name__, problem, *more)


def _shares(
    defaults: Mapping[str, object], checked: Mapping[str, Any], count: int, *, as_tool: bool
) -> dict[str, int]:
    """A list longer than a tool's is not for one reading, so the default shrinks no further."""
    shares = {}
    if "max_chars" in defaults:
        default = _SHARED_CHARS // min(count, MAX_FOR_TOOLS) - _HEADER_CHARS
        shares["max_chars"] = max(checked["max_chars"] // count, 1) if "max_chars" in checked else default
    if "limit" in defaults and as_tool:
        shares["limit"] = min(checked.get("limit", defaults["limit"]), _SHARED_ROWS // count)
    return shares
