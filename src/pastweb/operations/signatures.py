"""The operations as Python programs call them, with dates, paths and captures where tools have only text.

`signatures.pyi` says the same to type checkers. docs/reference.py writes it from `signature_of`.
"""

import copy
from collections.abc import Sequence
from datetime import date
from inspect import Signature
from os import PathLike
from typing import Literal

from pastweb.model.capture import Capture
from pastweb.operations import table
from pastweb.operations.arguments import PATH_NAMES
from pastweb.operations.declare import WITH_COMMAS, Operation
from pastweb.operations.result import Result

_ALSO = {
    **dict.fromkeys(("timestamp", "at", "from_", "to", "date_from", "date_to"), date | int),
    **dict.fromkeys(("before", "after"), date | int | Capture),
    **dict.fromkeys(PATH_NAMES, PathLike[str]),
    **dict.fromkeys(("status", "collection"), int),
}


def signature_of(operation: Operation[..., Result]) -> Signature:
    parameters = []
    for argument in operation.arguments:
        kind = Literal[argument.choices] if argument.choices else argument.kind
        if argument.name in _ALSO and kind is str:
            kind |= _ALSO[argument.name]
        if argument.name in ("target", "targets") and operation.traits.open_world:  # they take snapshot URLs
            kind |= Capture
        if argument.is_list or argument.name in WITH_COMMAS:
            kind |= Sequence[kind]
        if argument.name in _ALSO and not argument.is_required:
            kind |= None
        parameters.append(operation.signature.parameters[argument.name].replace(annotation=kind))
        if argument.name == "timestamp":
            parameters.append(parameters[-1].replace(name="at"))
    return operation.signature.replace(parameters=parameters)


def _stream() -> Operation[..., Result]:
    narrowed = copy.copy(table.load("snapshots"))
    paging = ("limit", "order", "cursor", "timeout")
    narrowed.arguments = [argument for argument in narrowed.arguments if argument.name not in paging]
    return narrowed


OPERATIONS = {operation.function.__name__: operation for operation in map(table.load, table.COMMANDS)}
OPERATIONS["stream"] = _stream()
globals().update(OPERATIONS)
