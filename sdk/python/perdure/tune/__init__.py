"""Ray Tune's API on Perdure's runtime. docs/ray-tune.md lists what differs."""

from typing import TYPE_CHECKING

from .._unsupported import UnsupportedError, refuse_attribute
from . import schedulers, search, utils
from ._core.errors import TrialError, TuneError
from ._core.session import TuneContext, get_checkpoint, get_context, report
from .analysis import ExperimentAnalysis
from .checkpoint import Checkpoint
from .execution.placement_groups import PlacementGroupFactory
from .progress_reporter import CLIReporter, JupyterNotebookReporter
from .result import Result
from .result_grid import ResultGrid
from .run_config import CheckpointConfig, FailureConfig, RunConfig
from .search.sample import (
    choice,
    grid_search,
    lograndint,
    loguniform,
    qlograndint,
    qloguniform,
    qrandint,
    qrandn,
    quniform,
    randint,
    randn,
    sample_from,
    uniform,
)
from .trainable import Trainable, with_parameters, with_resources
from .tune import run
from .tune_config import TuneConfig
from .tuner import Tuner
from .utils import wait_for_gpu

__all__ = [
    "CLIReporter",
    "Checkpoint",
    "CheckpointConfig",
    "ExperimentAnalysis",
    "FailureConfig",
    "JupyterNotebookReporter",
    "PlacementGroupFactory",
    "Result",
    "ResultGrid",
    "RunConfig",
    "Trainable",
    "TrialError",
    "TuneConfig",
    "TuneContext",
    "TuneError",
    "Tuner",
    "UnsupportedError",
    "choice",
    "get_checkpoint",
    "get_context",
    "grid_search",
    "lograndint",
    "loguniform",
    "qlograndint",
    "qloguniform",
    "qrandint",
    "qrandn",
    "quniform",
    "randint",
    "randn",
    "report",
    "run",
    "sample_from",
    "schedulers",
    "search",
    "uniform",
    "utils",
    "wait_for_gpu",
    "with_parameters",
    "with_resources",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return refuse_attribute(__name__, name)
