"""Parts of Ray that Perdure lacks, each with what to use instead."""

from __future__ import annotations

import sys
from typing import NoReturn

SEE_THE_TABLE = "docs/ray-tune.md lists what there is."
USE_A_FUNCTION = "Pass the function or the Trainable class itself."
USE_LOCAL_STORAGE = "Use a local or mounted folder, and copy the run elsewhere afterwards."
USE_OWN_LOADER = "Load the data inside the training function, or pass it with tune.with_parameters."
USE_OWN_LOGGER = (
    "Call your tracker from inside the training function, or use `perdure export DIR --to tensorboard`, "
    "`--to ray` or `perdure results DIR --history`."
)
USE_OUR_SCHEDULERS = "Use ASHAScheduler, MedianStoppingRule or PopulationBasedTraining."
USE_OUR_SEARCHERS = "Use TPESearch, GPSearch or SobolSearch from perdure.tune.search."
USE_STOP_KEYS = 'Give stop={"training_iteration": 10} or time_budget_s, or return from the function.'

_ALTERNATIVES = {
    "remote actor wait kill cancel data serve rllib util": (
        "It runs searches only. Use concurrent.futures or your framework's own workers inside a trial."
    ),
    "cluster_resources available_resources nodes get_gpu_ids": (
        "Run `perdure doctor`. Inside a trial, CUDA_VISIBLE_DEVICES lists its GPUs."
    ),
    "tune.Callback tune.logger tune.ProgressReporter air.integrations air.callbacks": USE_OWN_LOGGER,
    "tune.Stopper tune.stopper": USE_STOP_KEYS,
    "tune.SyncConfig train.SyncConfig": USE_LOCAL_STORAGE,
    "tune.Experiment tune.experiment tune.run_experiments": "Make a Tuner for each search.",
    "tune.ResumeConfig": 'Use Tuner.restore, or a string such as resume="AUTO+ERRORED".',
    "tune.register_trainable tune.register_env tune.registry": USE_A_FUNCTION,
    "exceptions": "Catch tune.TuneError, or the class that the trial raised.",
    "air.checkpoint": "Import Checkpoint from perdure.tune.",
    "tune.create_scheduler tune.schedulers.HyperBandScheduler tune.schedulers.pb2 "
    "tune.schedulers.hyperband tune.schedulers.ResourceChangingScheduler": USE_OUR_SCHEDULERS,
    "tune.schedulers.HyperBandForBOHB tune.schedulers.hb_bohb tune.search.bohb": (
        "TPESearch with ASHAScheduler does the job of BOHB."
    ),
    "tune.schedulers.PopulationBasedTrainingReplay": "`perdure lineage DIR` prints the schedule to replay.",
    "tune.create_searcher tune.suggest tune.search.ax tune.search.bayesopt tune.search.hebo "
    "tune.search.hyperopt tune.search.nevergrad tune.search.zoopt": USE_OUR_SEARCHERS,
    "tune.search.Repeater": "Add a seed to the space with tune.grid_search, and average over it afterwards.",
    "tune.integration train.huggingface train.lightning": (
        "Use PerdureCallback from perdure.huggingface or perdure.lightning, or call tune.report yourself."
    ),
    "train.get_dataset_shard train.DataConfig": USE_OWN_LOADER,
    "train.tensorflow train.xgboost train.lightgbm train.horovod": (
        "Use the library itself in a function that calls tune.report."
    ),
}
_BY_NAME = {f"perdure.{name}": advice for names, advice in _ALTERNATIVES.items() for name in names.split()}


class UnsupportedError(ValueError):
    """Perdure lacks this part of Ray. The message names the alternative."""

    def __init__(self, what: str, alternative: str) -> None:
        super().__init__(what, alternative)

    def __str__(self) -> str:
        return f"Perdure does not support {self.args[0]}. {self.args[1]}"


def refuse_if(given: object, what: str, alternative: str) -> None:
    if given:
        raise UnsupportedError(what, alternative)


def refuse_attribute(module: str, name: str) -> NoReturn:
    """For a module's `__getattr__`. An AttributeError would lose its message in `from ... import`."""
    if advice := _BY_NAME.get(f"{module}.{name}"):
        raise UnsupportedError(f"{module}.{name}", advice)
    raise AttributeError(f"module {module!r} has no attribute {name!r}. {SEE_THE_TABLE}")


class _LastFinder:
    """Explains a missing module, after every other finder has failed."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        is_of_ray = name.startswith(("perdure.air.", "perdure.train.", "perdure.tune."))
        if advice := _BY_NAME.get(name, SEE_THE_TABLE if is_of_ray else None):
            raise ModuleNotFoundError(str(UnsupportedError(name, advice)), name=name)


sys.meta_path.append(_LastFinder)
