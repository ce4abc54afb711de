"""Ray Train's API: trials of several processes. The trainer is in `perdure.train.torch`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .._unsupported import refuse_attribute
from ..tune._core.errors import TrainingFailedError
from ..tune._core.session import TuneContext as TrainContext
from ..tune._core.session import get_checkpoint, get_context, report
from ..tune.checkpoint import Checkpoint
from ..tune.result import Result
from ..tune.run_config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig

__all__ = [
    "Checkpoint",
    "CheckpointConfig",
    "FailureConfig",
    "Result",
    "RunConfig",
    "ScalingConfig",
    "TrainContext",
    "TrainingFailedError",
    "get_checkpoint",
    "get_context",
    "report",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return import_module(".torch", __name__) if name == "torch" else refuse_attribute(__name__, name)
