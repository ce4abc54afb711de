"""The life of a trial that a Tuner started."""

from __future__ import annotations

import contextlib
import inspect
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ... import _main, cloudpickle
from ..._metrics import unwrap_scalar
from ..._trial import Trial
from ..trainable import Trainable
from . import sampling
from .experiment import ANONYMOUS_METRIC
from .freezing import file_pieces, freeze, map_file, thaw
from .paths import ERROR_FILE, SAMPLED_FILE, replace_file
from .run_files import load_space
from .session import Session
from .space import Json, Space
from .trainer import BaseTrainer

# In a checkpoint of a Trainable's last step, with the trial's id.
_DONE_FILE = ".perdure-done"


def main(setup: Json, objects: str) -> None:
    os.environ["TUNE_ORIG_WORKING_DIR"] = setup["cwd"]
    # The script's modules were imported there, and may read files as they are.
    with contextlib.suppress(OSError):
        os.chdir(setup["cwd"])
    loaded = _load_for_all_trials(setup, Path(objects))

    def train(trial: Trial) -> None:
        try:
            _train(Session(trial, setup), *(loaded or _load(setup, Path(objects))))
        except Exception as error:
            with contextlib.suppress(Exception):  # Only the error's class is lost.
                replace_file(trial.dir / ERROR_FILE, cloudpickle.dumps((trial.attempt, error)))
            raise

    _main.main(train)


def _load(setup: Json, objects: Path, *, use_gpu: bool = True) -> tuple[Any, Space]:
    trainable = thaw(map_file(objects / setup["trainable"]), use_gpu=use_gpu)
    return trainable, load_space(objects, setup, use_gpu=use_gpu)


def _load_for_all_trials(setup: Json, objects: Path) -> tuple[Any, Space] | None:
    """Unpickling makes the script's imports, which a warm start then pays for once."""
    # Each trial makes its own, on its own GPU. A setup that does not say may have some.
    has_cuda_tensors = setup.get("cuda_tensors", True)
    try:
        loaded = _load(setup, objects, use_gpu=not has_cuda_tensors)
    except Exception:  # The trial meets the same error, and can report it.
        return None
    return None if has_cuda_tensors else loaded


def _train(session: Session, trainable: Any, space: Space) -> None:
    trial = session.trial
    sampled = _sampled_values(space, trial)
    if os.environ.get("RAY_CHDIR_TO_TRIAL_DIR") != "0":
        os.chdir(trial.dir)
    if isinstance(trainable, BaseTrainer):
        sampled = trainable.join_workers(sampled)
    # Again, for the libraries that unpickling has imported. Ray's workers differ in their draws.
    _main.seed_generators(trial.seed + trial.rank)

    config = space.config(trial.params, lambda name, _: sampled[name])
    session.begin(sampled)
    if isinstance(trainable, BaseTrainer):
        session.metadata = trainable.metadata
        trainable.run_worker(config)
    elif inspect.isclass(trainable):
        _run_class(session, trainable(config))
    else:
        _run_function(session, trainable, config)


def _sampled_values(space: Space, trial: Trial) -> dict[str, Any]:
    """They are drawn once: later attempts read them back, and a clone takes those of its checkpoint."""
    names = sampling.functions_of(space, trial.params).keys()
    if not names:
        return {}
    files = [folder / SAMPLED_FILE for folder in (trial.checkpoint, trial.dir) if folder]
    earlier: Json = next((thaw(map_file(file)) for file in files if file.exists()), {})
    drawn = {} if names <= earlier.keys() else sampling.draw(space, trial.params, trial.id, trial.seed)
    values = {**drawn, **earlier}
    if trial.rank == 0:
        replace_file(files[-1], *file_pieces(freeze(values, "The value of a sample_from")))
    return values


def _run_function(session: Session, function: Any, config: Json) -> None:
    returned = function(config)
    for result in returned if inspect.isgenerator(returned) else [returned]:
        if isinstance(result, Mapping):
            session.report(result)
        elif isinstance(unwrap_scalar(result), numbers.Number):
            session.report({ANONYMOUS_METRIC: result})
        elif result is not None:
            raise TypeError(f"a training function may return a dict or a number, not {type(result).__name__}")


def _run_class(session: Session, trainable: Trainable) -> None:
    trial = session.trial
    can_save = type(trainable).save_checkpoint is not Trainable.save_checkpoint
    result: Json = {}

    def save(directory: Path) -> None:
        trainable.save(directory)
        if result.get("done"):
            (directory / _DONE_FILE).write_text(str(trial.id))

    try:
        if session.checkpoint:
            marker = session.checkpoint / _DONE_FILE
            if trial.checkpoint and marker.exists() and marker.read_text() == str(trial.id):
                return
            trainable._iteration = trial.step
            trainable.restore(session.checkpoint)
        while True:
            result = trainable.train()
            wanted = result.pop("should_checkpoint", False) or (
                result.get("done") and session.setup["at_end"]
            )
            session.report(result, save if can_save else None, force_save=can_save and bool(wanted))
    finally:
        trainable.stop()
