"""Ray's older home for settings, results and the session."""

from typing import TYPE_CHECKING

from .._unsupported import refuse_attribute
from ..tune.checkpoint import Checkpoint
from ..tune.result import Result
from ..tune.run_config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from . import config, session

__all__ = [
    "Checkpoint",
    "CheckpointConfig",
    "FailureConfig",
    "Result",
    "RunConfig",
    "ScalingConfig",
    "config",
    "session",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return refuse_attribute(__name__, name)
