"""Translates a `param_space` into the experiment file's `space`, and a trial's parameters into its config."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Union

from ..._unsupported import UnsupportedError
from ..search.sample import Categorical, Domain, Function, Range
from .stand_ins import StandIns, stand_in

Json = dict[str, Any]
#: Gives the value of a `sample_from`, by its dotted name.
Computed = Callable[[str, Function], Any]

# A larger map of constants is data, not parameters.
_MOST_CONSTANTS = 100


class Space:
    """A tree like `param_space`. The script and each trial build it alike, from the same objects."""

    def __init__(self, param_space: Mapping[Any, Any], mutations: Mapping[Any, Any] | None = None) -> None:
        if not isinstance(param_space, Mapping):
            raise TypeError(f"param_space must be a dict, not {type(param_space).__name__}")
        self.sources = {"param_space": param_space, "mutations": mutations or {}}
        self._root = _Group(_with_mutated(param_space, mutations or {}), "", set())
        self.document: Json = self._root.entries()
        self.mutations: Json = self._root.mutation(mutations or {})

    def config(self, params: Json, computed: Computed) -> dict[Any, Any]:
        config: dict[Any, Any] = self._root.build(params, computed)
        return config

    def points(self, config: Mapping[Any, Any]) -> list[Json]:
        """As in Ray, a starting point runs with each value of the grids that it leaves open."""
        return self._root.over_open_grids(self._root.point(config))

    def options(self) -> dict[str, dict[str, Any]]:
        """Those of each choice and grid, by their stand-ins."""
        return {leaf.name: leaf.options() for leaf in self._root.leaves()}


class _Leaf:
    """One parameter: a constant, a range, or options."""

    def __init__(self, spec: Any, name: str, taken: set[str]) -> None:
        self._spec = spec
        self.name = name
        self._values = StandIns()
        self._options: list[Any] = []
        #: The options that hold parameters of their own. Those lie beside this one, with a `when`.
        self.branches: dict[str, _Node] = {}
        self._shown = self._values.add(spec) if not _is_drawn(spec) else None
        choices = spec.categories if isinstance(spec, Categorical) else ()
        for index, option in enumerate(spec["grid_search"] if _is_grid(spec) else choices):
            if _has_draws(option):
                label = self._values.add(f"option {index}", distinct=True)
                self.branches[label] = _node(option, _claim(f"{name}:{index}", taken), taken)
                self._options.append(label)
            else:
                self._options.append(self._values.add(option, distinct=_is_grid(spec)))

    def entry(self) -> Json:
        if isinstance(self._spec, Range):
            return self._spec.setting()
        if not _is_drawn(self._spec):
            return {"constant": self._shown}
        return {"grid" if _is_grid(self._spec) else "choice": self._options}

    def options(self) -> dict[str, Any]:
        return {str(shown): self._values.value_of(shown) for shown in self._options}

    def value(self, shown: Any) -> Any:
        return self._spec.finish(shown) if isinstance(self._spec, Range) else self._values.value_of(shown)

    def point(self, value: Any) -> Any:
        if self.branches:
            raise UnsupportedError(
                f"a point or a mutation for `{self.name}`, whose options hold distributions", "Leave it out."
            )
        return self._values.add(value)

    def mutation(self, spec: Any) -> Any:
        if isinstance(spec, Range):
            return spec.setting()
        options = spec.categories if isinstance(spec, Categorical) else spec
        if not isinstance(options, (list, tuple)):
            raise UnsupportedError(
                f"a {type(spec).__name__} as the mutation of `{self.name}`",
                "Give a list of values, or a range such as tune.uniform(0, 1).",
            )
        return [self.point(option) for option in options]


class _Sampled:
    """A `sample_from`. The runtime knows nothing of it."""

    def __init__(self, function: Function, name: str) -> None:
        self.function = function
        self.name = name

    def point(self, value: Any) -> Any:
        raise UnsupportedError(
            f"a point or a mutation for `{self.name}`, which is a sample_from",
            "Make it a distribution such as tune.uniform or tune.choice.",
        )

    mutation = point


class _Group:
    """A dict, or a list or tuple that holds distributions."""

    def __init__(self, spec: Any, name: str, taken: set[str]) -> None:
        self._spec = spec
        self.name = name
        self._children: dict[Any, _Node] = {}
        for key, child in _items(spec):
            text = str(stand_in(key, 0))
            # These mean something else in the file.
            text += "_" * (text in ("", "when", "constant"))
            self._children[key] = _node(child, _claim(self._prefix + text, taken), taken)

    @property
    def _prefix(self) -> str:
        return self.name + "." if self.name else ""

    def _key(self, name: str) -> str:
        return name[len(self._prefix) :]

    def entries(self) -> Json:
        # Ray varies the grid whose key sorts first fastest; the runtime, the one that is written last.
        gridded = [key for key in self._children if _has_grid(self._spec[key])]
        reordered = dict(zip(gridded, sorted(gridded, key=str, reverse=True)))
        entries: Json = {}
        for key in self._children:
            self._add_entry(entries, self._children[reordered.get(key, key)], {})
        return entries

    def _add_entry(self, entries: Json, node: _Node, condition: Json) -> None:
        entry = (
            node.entry() if isinstance(node, _Leaf) else node.entries() if isinstance(node, _Group) else {}
        )
        if entry:
            entries[self._key(node.name)] = {**entry, **condition}
        if isinstance(node, _Leaf):
            for label, branch in node.branches.items():
                self._add_entry(entries, branch, {"when": {node.name: [label]}})

    def leaves(self) -> Iterator[_Leaf]:
        waiting = list(self._children.values())
        for node in waiting:
            if isinstance(node, _Group):
                yield from node.leaves()
            elif isinstance(node, _Leaf):
                yield node
                waiting.extend(node.branches.values())

    def over_open_grids(self, point: Json) -> list[Json]:
        points = [point]
        for node in self._children.values():
            key = self._key(node.name)
            if isinstance(node, _Group):
                values = [inner for inner in node.over_open_grids(point.get(key, {})) if inner]
            else:
                values = node.entry().get("grid", []) if isinstance(node, _Leaf) and key not in point else []
            points = [{**each, key: value} for value in values for each in points] or points
        return points

    def build(self, params: Json, computed: Computed) -> Any:
        values = {key: self._build_child(node, params, computed) for key, node in self._children.items()}
        if not isinstance(self._spec, Mapping):
            make = getattr(self._spec, "_make", tuple if isinstance(self._spec, tuple) else list)
            return make(values.values())
        built = copy.copy(self._spec) if isinstance(self._spec, dict) else {}
        built.update(values)
        return built

    def _build_child(self, node: _Node, params: Json, computed: Computed) -> Any:
        if isinstance(node, _Sampled):
            return computed(node.name, node.function)
        # A trial from before the space was changed may lack it.
        shown = params.get(self._key(node.name))
        if isinstance(node, _Group):
            return node.build(shown if isinstance(shown, dict) else {}, computed)
        if isinstance(shown, str) and shown in node.branches:
            return self._build_child(node.branches[shown], params, computed)
        return node.value(shown if self._key(node.name) in params else node.entry().get("constant"))

    def point(self, values: Any) -> Json:
        return self._translate(values, lambda node, value: node.point(value))

    def mutation(self, specs: Any) -> Json:
        return self._translate(specs, lambda node, spec: node.mutation(spec))

    def _translate(self, given: Any, translate: Callable[[_Node, Any], Any]) -> Json:
        if not isinstance(given, (Mapping, list, tuple)):
            raise ValueError(f"`{self.name}` holds several parameters. Give a dict with a value for each.")
        translated: Json = {}
        for key, value in _items(given):
            if key not in self._children and "/" in str(key):
                key, rest = key.split("/", 1)
                value = {rest: value}
            if key not in self._children:
                raise ValueError(f"param_space has no `{self._prefix}{key}`. Add it, or correct the name.")
            node = self._children[key]
            part = translate(node, value)
            name = self._key(node.name)
            translated[name] = _merged(translated[name], part) if name in translated else part
        return translated


_Node = Union[_Leaf, _Sampled, _Group]


def merged(base: Mapping[Any, Any], update: Mapping[Any, Any]) -> dict[Any, Any]:
    """`base` with `update` laid over it, at every depth."""
    return {**base, **{key: _merged(base.get(key), value) for key, value in update.items()}}


def _merged(base: Any, update: Any) -> Any:
    return merged(base, update) if isinstance(base, Mapping) and isinstance(update, Mapping) else update


def _node(spec: Any, name: str, taken: set[str]) -> _Node:
    if isinstance(spec, Function):
        return _Sampled(spec, name)
    is_section = type(spec) is dict and 0 < len(spec) <= _MOST_CONSTANTS
    if not _is_drawn(spec) and (is_section or _has_draws(spec)):
        return _Group(spec, name, taken)
    return _Leaf(spec, name, taken)


def _claim(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _items(spec: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(spec, Mapping):
        return iter(spec.items())
    return enumerate(spec if isinstance(spec, (list, tuple)) else ())


def _is_grid(spec: Any) -> bool:
    return isinstance(spec, dict) and len(spec) == 1 and "grid_search" in spec


def _is_drawn(spec: Any) -> bool:
    if type(spec).__module__.startswith("ray.tune"):
        raise TypeError("param_space holds an object of Ray's own. Import `tune` from perdure everywhere.")
    return isinstance(spec, Domain) or _is_grid(spec)


def _has_draws(spec: Any) -> bool:
    return _is_drawn(spec) or any(_has_draws(child) for _, child in _items(spec))


def _has_grid(spec: Any) -> bool:
    return _is_grid(spec) or any(_has_grid(child) for _, child in _items(spec))


def _with_mutated(param_space: Mapping[Any, Any], mutations: Mapping[Any, Any]) -> dict[Any, Any]:
    """A mutation that has no parameter is drawn from, for a trial's first value."""
    space = dict(param_space)
    for key, mutation in mutations.items():
        if isinstance(mutation, Mapping) and isinstance(space.get(key, {}), Mapping):
            space[key] = _with_mutated(space.get(key, {}), mutation)
        elif key not in space:
            space[key] = Categorical(mutation) if isinstance(mutation, (list, tuple)) else mutation
    return space
