"""The program's own modules, unlike installed packages, and what they have done before `perdure.main`."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from typing import Any

# A seed that a person has chosen is far smaller than one that NumPy has drawn.
_LEAST_DRAWN_SEED = 2**96


class OwnCode:
    def __init__(self) -> None:
        installed = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
        self._globals = {
            os.path.abspath(file): names
            for file, names in _loaded_modules()
            if not file.startswith(installed) and "-packages" + os.sep not in file
        }

    def files(self) -> list[str]:
        return sorted(self._globals)

    def find_value_of_one_attempt(self, variables: Collection[str]) -> str | None:
        """Looks for global values that all attempts would share, though each is meant to have its own."""
        generator = getattr(sys.modules.get("numpy.random"), "Generator", None)
        for file, names in self._globals.items():
            for name, value in list(names.items()):
                if type(value) is dict and all(variable in value for variable in variables):
                    return (
                        f"{file} keeps a copy of the environment in `{name}`, which differs for each attempt"
                    )
                if type(value) is generator and _has_drawn_its_seed(value):
                    return (
                        f"{file} has a generator with no seed in `{name}`, so all attempts would draw alike"
                    )
        return None

    def find_early_use(self, variables: Collection[str], train: object) -> str | None:
        sources = {file: source for file in self._globals if (source := _read_source(file))}
        if not any(name.encode() in source for name in variables for source in sources.values()):
            return None
        from ._early_use import find_early_use  # Slow to import, and seldom needed.

        return find_early_use(sources, variables, train)


def _loaded_modules() -> Iterator[tuple[str, dict[str, Any]]]:
    for module in list(sys.modules.values()):
        # Not by `getattr`, which makes a lazy module load.
        try:
            names = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        if isinstance(file := names.get("__file__"), str) and os.sep in file:
            yield file, names


def _has_drawn_its_seed(generator: Any) -> bool:
    entropy = getattr(generator.bit_generator._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= _LEAST_DRAWN_SEED


def _read_source(file: str) -> bytes | None:
    if file.endswith((".so", ".pyc")):
        return None
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except OSError:
        return None
