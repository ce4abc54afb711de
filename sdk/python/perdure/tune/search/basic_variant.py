"""Ray's default searcher."""

from __future__ import annotations

from typing import Any

from ..._unsupported import refuse_if
from .searcher import Points, RandomSearch


class BasicVariantGenerator(RandomSearch):
    """Grids and random draws. `random_state` is a seed, or a NumPy generator that gives one."""

    def __init__(
        self,
        points_to_evaluate: Points | None = None,
        max_concurrent: int = 0,
        constant_grid_search: bool = False,
        random_state: Any = None,
    ) -> None:
        refuse_if(
            constant_grid_search,
            "constant_grid_search=True",
            "Draw the values beforehand, and pass them to tune.grid_search.",
        )
        draw = getattr(random_state, "integers", None) or getattr(random_state, "randint", None)
        super().__init__(points_to_evaluate=points_to_evaluate, seed=draw(0, 2**31) if draw else random_state)
        self.max_concurrent = max_concurrent or None
