"""`put` and `get`. There is no object store: a reference carries its value, and is stored with the search."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

from .freezing import freeze, thaw


class ObjectRef:
    """A value as it was when it was put."""

    def __init__(self, parts: Sequence[Any], cuda_tensors: int = 0) -> None:
        self.parts = [memoryview(part) for part in parts]
        self.cuda_tensors = cuda_tensors

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        wrap = pickle.PickleBuffer if protocol >= 5 else bytes
        return ObjectRef, ([wrap(part) for part in self.parts], self.cuda_tensors)

    def __deepcopy__(self, memo: object) -> ObjectRef:
        return self


def put(value: object) -> ObjectRef:
    frozen = freeze(value, "The value given to put()")
    return ObjectRef([bytes(part) for part in frozen.parts], frozen.cuda_tensors)


def get(object_refs: ObjectRef | Sequence[ObjectRef], *, timeout: float | None = None) -> Any:
    """Large NumPy arrays come back read-only, and share their memory with every other `get`."""
    if isinstance(object_refs, ObjectRef):
        return thaw(object_refs.parts)
    if isinstance(object_refs, (list, tuple)):
        return [get(ref) for ref in object_refs]
    raise TypeError(f"get() takes what put() returned, or a list of those, not {type(object_refs).__name__}")
