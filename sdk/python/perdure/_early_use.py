"""Whether a program that names an attempt's variable may have read it before `perdure.main`.

It has not if the name is only in the training function, or in code that only the training function leads to.
"""

from __future__ import annotations

import contextlib
import dis
import inspect
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import CodeType
from typing import NamedTuple


class _Place(NamedTuple):
    file: str
    line: int
    name: str

    @staticmethod
    def of(code: CodeType) -> _Place:
        return _Place(os.path.abspath(code.co_filename), code.co_firstlineno, code.co_name)


class _Body(NamedTuple):
    code: CodeType
    #: By which it is made to run. Empty for one that runs with the code around it.
    called_by: str
    inner: list[_Place]


def find_early_use(sources: Mapping[str, bytes], variables: Collection[str], train: object) -> str | None:
    bodies: dict[_Place, _Body] = {}
    modules = []
    for file, source in sources.items():
        # One that is being edited does not compile, and the runtime sees that for itself.
        with contextlib.suppress(SyntaxError, ValueError):
            modules.append(_add_body(bodies, compile(source, file, "exec", dont_inherit=True), ""))
    function = getattr(train, "func", train)
    training = [_Place.of(function.__code__)] if hasattr(function, "__code__") else []
    under_way = [_Place.of(entry.frame.f_code) for entry in inspect.stack(0)]
    only_later = _reachable(bodies, training, []) - _reachable(bodies, modules + under_way, training)
    for place, body in bodies.items():
        texts = [] if place in only_later else _loaded_texts(body.code)
        for name in variables:
            # Also inside a text, which may be a template such as "$NAME/out".
            if any(name in text for text in texts):
                return (
                    f"{place.file} uses {name} outside the training function, and it differs for each "
                    "attempt. Read it in that function instead"
                )
    return None


def _add_body(bodies: dict[_Place, _Body], code: CodeType, called_by: str) -> _Place:
    inner = [
        _add_body(bodies, each, _called_by(each, code)) for each in code.co_consts if inspect.iscode(each)
    ]
    place = _Place.of(code)
    # Two lambdas may share a line.
    while place in bodies:
        place = place._replace(name=place.name + "'")
    bodies[place] = _Body(code, called_by, inner)
    return place


def _called_by(inner: CodeType, outer: CodeType) -> str:
    if not inner.co_flags & inspect.CO_OPTIMIZED or inner.co_name.startswith("<"):
        return ""
    # Nothing names a special method but its class.
    return outer.co_name if inner.co_name.startswith("__") and inner.co_name.endswith("__") else inner.co_name


def _reachable(
    bodies: Mapping[_Place, _Body], roots: Iterable[_Place], barred: Collection[_Place]
) -> set[_Place]:
    found: set[_Place] = set()
    pending = [root for root in roots if root in bodies]
    while pending:
        place = pending.pop()
        if place in found or place in barred:
            continue
        found.add(place)
        named = set(_loaded_names(bodies[place].code))
        pending += [inner for inner in bodies[place].inner if not bodies[inner].called_by]
        pending += [other for other, body in bodies.items() if body.called_by in named]
    return found


def _loaded_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if "LOAD_" in instruction.opname and instruction.opname != "LOAD_CONST":
            names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            yield from (name for name in names if isinstance(name, str))


def _loaded_texts(code: CodeType) -> list[str]:
    """Without docstrings: a function's is never loaded, and the others go straight to `__doc__`."""
    loaded: list[object] = []
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasconst and instruction.arg is not None:
            loaded.append(code.co_consts[instruction.arg])
        elif (instruction.opname, instruction.argval) == ("STORE_NAME", "__doc__"):
            del loaded[-1:]
    return list(_texts_in(tuple(loaded)))


def _texts_in(constant: object) -> Iterator[str]:
    if isinstance(constant, (tuple, frozenset)):
        for item in constant:
            yield from _texts_in(item)
    elif isinstance(constant, (str, bytes)):
        yield os.fsdecode(constant)
