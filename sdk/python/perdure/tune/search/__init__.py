"""Searchers, which choose each trial's parameters."""

from typing import TYPE_CHECKING

from ..._unsupported import refuse_attribute
from .basic_variant import BasicVariantGenerator
from .concurrency_limiter import ConcurrencyLimiter
from .optuna import OptunaSearch
from .sample import grid_search
from .searcher import GPSearch, RandomSearch, Searcher, SobolSearch, TPESearch

__all__ = [
    "BasicVariantGenerator",
    "ConcurrencyLimiter",
    "GPSearch",
    "OptunaSearch",
    "RandomSearch",
    "Searcher",
    "SobolSearch",
    "TPESearch",
    "grid_search",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return refuse_attribute(__name__, name)
