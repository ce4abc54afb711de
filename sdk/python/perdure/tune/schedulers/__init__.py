"""Schedulers, which decide how long each trial trains."""

from typing import TYPE_CHECKING

from ..._unsupported import refuse_attribute
from .async_hyperband import ASHAScheduler, AsyncHyperBandScheduler
from .median_stopping_rule import MedianStoppingRule
from .pbt import PopulationBasedTraining
from .trial_scheduler import FIFOScheduler, TrialScheduler

__all__ = [
    "ASHAScheduler",
    "AsyncHyperBandScheduler",
    "FIFOScheduler",
    "MedianStoppingRule",
    "PopulationBasedTraining",
    "TrialScheduler",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return refuse_attribute(__name__, name)
