"""Ray's bundles of resources."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._unsupported import refuse_if


class PlacementGroupFactory:
    """A trial is one process, which gets the sum of the bundles."""

    def __init__(self, bundles: Sequence[Mapping[str, float]], strategy: str = "PACK") -> None:
        refuse_if(
            strategy not in ("PACK", "STRICT_PACK") and len(bundles) > 1,
            f"strategy={strategy!r}",
            "For a trial that spans nodes, pass a TorchTrainer to the Tuner.",
        )
        self.bundles = [dict(bundle) for bundle in bundles]
        self.strategy = strategy

    @property
    def required_resources(self) -> dict[str, float]:
        total: dict[str, float] = {}
        for bundle in self.bundles:
            for name, amount in bundle.items():
                if amount:
                    total[name] = total.get(name, 0) + amount
        return total

    def __repr__(self) -> str:
        return f"PlacementGroupFactory({self.bundles})"
