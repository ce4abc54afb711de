"""A callback for Hugging Face's `Trainer`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from ._callbacks import rescale_learning_rate, trial_and_reporter
from ._trial import Saver

__all__ = ["PerdureCallback"]

_SETTINGS_FILE = "perdure-settings.json"


class PerdureCallback(TrainerCallback):  # type: ignore[misc]
    """Logs every `log_every` steps, reports each evaluation, and takes over checkpoints.

        callback = PerdureCallback()
        Trainer(..., callbacks=[callback]).train(resume_from_checkpoint=callback.checkpoint)

    Attributes:
        checkpoint: The directory to resume from, or None on a fresh start.
    """

    def __init__(self, log_every: int = 1) -> None:
        if log_every < 1:
            raise ValueError(f"log_every must be at least 1, not {log_every}")
        self._trial, self._reporter = trial_and_reporter()
        self.checkpoint = str(self._reporter.checkpoint) if self._reporter.checkpoint else None
        self._log_every = log_every
        self._scratch = self._trial.dir / ".huggingface-saving"
        self._output_dir: str | None = None
        self._evaluation: dict[str, Any] = {}
        self._finish_log: Callable[[Saver], None] | None = None
        self._training = False
        self._has_stepped = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        if args.load_best_model_at_end or getattr(args, "save_only_model", False):
            raise ValueError(
                "PerdureCallback saves whole checkpoints, and Perdure keeps the best. "
                "Turn off load_best_model_at_end and save_only_model."
            )
        if self._trial.checkpoint and state.global_step == 0:
            raise RuntimeError(
                "this trial has a checkpoint, but the Trainer is starting over. "
                "Call trainer.train(resume_from_checkpoint=callback.checkpoint)."
            )
        args.save_strategy = type(args.save_strategy)("no")
        self._training = True
        self._has_stepped = False
        if self.checkpoint and state.global_step > 0:
            _apply_own_settings(Path(self.checkpoint), args, objects["optimizer"], objects["lr_scheduler"])

    def on_step_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._has_stepped = True
        if state.global_step % self._log_every == 0:
            control.should_log = True

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **objects: Any) -> None:
        if "loss" not in logs or _is_past_the_end(state):
            return
        # A checkpoint from just before an evaluation would lose that evaluation.
        ends_epoch = abs(state.epoch - round(state.epoch)) < 1e-9 or control.should_training_stop
        evaluation_follows = control.should_evaluate or (ends_epoch and _evaluates_each_epoch(args))
        point = {**logs, "global_step": state.global_step}
        if evaluation_follows:
            self._reporter.log(point)
        elif finish := self._reporter._log_and_save_later(point):
            self._finish_log = finish
            self._ask_trainer_to_save(args, control)

    def on_evaluate(
        self, args: Any, state: Any, control: Any, metrics: dict[str, Any], **objects: Any
    ) -> None:
        reported = {**metrics, "global_step": state.global_step}
        if self._training and self._has_stepped and not _is_past_the_end(state):
            # Each of several datasets comes here, and all of them make one report.
            self._evaluation.update(reported)
            self._ask_trainer_to_save(args, control)
        elif not self._training or state.global_step == 0:
            self._reporter.report(reported)

    def on_save(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        if self._output_dir is None:  # Another callback asked for this one.
            return
        args.output_dir, self._output_dir = self._output_dir, None
        evaluation, self._evaluation = self._evaluation, {}
        finish_log, self._finish_log = self._finish_log, None
        if self._trial.world_size > 1:
            torch.distributed.barrier()

        def move_files(directory: Path) -> None:
            if self._trial.rank == 0:
                for path in (self._scratch / f"checkpoint-{state.global_step}").iterdir():
                    shutil.move(path, directory)
                settings = {"learning_rate": args.learning_rate, "weight_decay": args.weight_decay}
                (directory / _SETTINGS_FILE).write_text(json.dumps(settings))

        try:
            if evaluation:
                self._reporter.report(evaluation, move_files)
            elif finish_log:
                finish_log(move_files)
        finally:
            self._clear_scratch(args)

    def on_train_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._training = False

    def _ask_trainer_to_save(self, args: Any, control: Any) -> None:
        control.should_save = True
        if self._output_dir is None:
            self._output_dir, args.output_dir = args.output_dir, str(self._scratch)

    def _clear_scratch(self, args: Any) -> None:
        """No rank can be saving again yet, since the next step needs this one."""
        if args.local_process_index == 0:
            shutil.rmtree(self._scratch, ignore_errors=True)


def _evaluates_each_epoch(args: Any) -> bool:
    return bool((getattr(args, "eval_strategy", None) or args.evaluation_strategy) == "epoch")


def _is_past_the_end(state: Any) -> bool:
    """Resumed from its last step, a Trainer may take one more."""
    return bool(state.global_step > state.max_steps)


def _apply_own_settings(checkpoint: Path, args: Any, optimizer: Any, scheduler: Any) -> None:
    """The Trainer has restored the checkpoint's, which for a clone are another trial's."""
    file = checkpoint / _SETTINGS_FILE
    if not file.exists():
        return
    saved = json.loads(file.read_text())
    if saved["learning_rate"] not in (0, args.learning_rate):
        ratios = [args.learning_rate / saved["learning_rate"]] * len(optimizer.param_groups)
        rescale_learning_rate(optimizer, [getattr(scheduler, "scheduler", scheduler)], ratios)
    # The Trainer's own optimizer has the parameters that decay in its first group.
    if optimizer.param_groups[0].get("weight_decay") == saved["weight_decay"]:
        optimizer.param_groups[0]["weight_decay"] = args.weight_decay
