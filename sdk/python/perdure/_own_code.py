"""The program's own source files, unlike installed packages, and what they do before `perdure.main`."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from types import CodeType

_IS_FUNCTION = 0x1  # CO_OPTIMIZED: the body of a module or a class lacks it.


class OwnCode:
    def __init__(self) -> None:
        installed = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
        self._files = sorted(
            {
                os.path.abspath(file)
                for file in _module_files()
                if not file.startswith(installed) and "-packages" + os.sep not in file
            }
        )

    def files(self) -> list[str]:
        return self._files

    def find_early_use(self, variables: Collection[str], train: object) -> str | None:
        """Whether code that may have run by now names one of the variables. `train` has yet to run."""
        sources = {file: source for file in self._files if (source := _read_source(file))}
        if not any(name.encode() in source for name in variables for source in sources.values()):
            return None
        modules = [code for file, source in sources.items() if (code := _compiled(source, file))]
        for code in _reachable(modules, getattr(train, "__name__", "")):
            for name in variables:
                if _names(code.co_consts, name):
                    return (
                        f"{code.co_filename} uses {name} before perdure.main, and it differs for each "
                        "attempt. Read it in the training function instead"
                    )
        return None


def _module_files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        # Not by `getattr`, which makes a lazy module load.
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str) and os.sep in file:
            yield file


def _read_source(file: str) -> bytes | None:
    if file.endswith((".so", ".pyc")):
        return None
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except OSError:
        return None


def _compiled(source: bytes, file: str) -> CodeType | None:
    try:
        return compile(source, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):  # It is being edited, which the runtime sees for itself.
        return None


def _reachable(modules: list[CodeType], not_yet_called: str) -> Iterator[CodeType]:
    """Top-level code, and every function that it names, directly or through others."""
    pending = list(modules)
    named: set[str] = set()
    unnamed: list[tuple[str, CodeType]] = []
    while pending:
        code = pending.pop()
        yield code
        named.update(_loaded_names(code))
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                unnamed.append((_called_by(inner, code), inner))
        named.discard(not_yet_called)
        pending += [inner for name, inner in unnamed if not name or name in named]
        unnamed = [(name, inner) for name, inner in unnamed if name and name not in named]


def _loaded_names(code: CodeType) -> Iterator[str]:
    import dis  # Slow to import, and seldom needed.

    for instruction in dis.get_instructions(code):
        if "LOAD_" in instruction.opname and instruction.opname != "LOAD_CONST":
            names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            yield from (name for name in names if isinstance(name, str))


def _called_by(inner: CodeType, outer: CodeType) -> str:
    """The name by which the code is made to run; empty if it may run without one."""
    if not inner.co_flags & _IS_FUNCTION or inner.co_name.startswith("<"):
        return ""
    return outer.co_name if inner.co_name in ("__init__", "__new__", "__post_init__") else inner.co_name


def _names(constants: Collection[object], variable: str) -> bool:
    return any(
        _names(constant, variable) if isinstance(constant, (tuple, frozenset)) else constant == variable
        for constant in constants
    )
