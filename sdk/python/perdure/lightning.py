"""A callback for PyTorch Lightning."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from ._callbacks import rescale_learning_rate, trial_and_reporter
from ._torch_random import capture_random, restore_random
from ._trial import Saver

if TYPE_CHECKING:
    from lightning.pytorch import Callback
else:
    from importlib.util import find_spec

    # The library has two names, and a Trainer takes only callbacks of its own.
    _uses_old_name = "pytorch_lightning" in sys.modules or find_spec("lightning") is None
    if _uses_old_name and "lightning" not in sys.modules:
        from pytorch_lightning import Callback
    else:
        from lightning.pytorch import Callback

__all__ = ["PerdureCallback"]

_FILE = "checkpoint.ckpt"


class PerdureCallback(Callback):  # type: ignore[misc]
    """Logs every `log_every` batches, reports each validation (or else each epoch), and checkpoints.

        callback = PerdureCallback()
        Trainer(..., callbacks=[callback]).fit(model, ckpt_path=callback.checkpoint)

    It speaks just before a batch, and when training ends. Only there has Lightning done all that follows from
    the batch before: its validation, the epoch's end and the learning rate's step.

    Attributes:
        checkpoint: The file to resume from, or None on a fresh start.
    """

    def __init__(self, log_every: int = 1) -> None:
        if log_every < 1:
            raise ValueError(f"log_every must be at least 1, not {log_every}")
        self._trial, self._reporter = trial_and_reporter()
        folder = self._reporter.checkpoint
        self.checkpoint = str(folder / _FILE) if folder else None
        self._log_every = log_every
        self._point: dict[str, Any] | None = None
        self._report_is_due = False
        self._has_trained = False
        self._is_saving = False
        self._batch = 0
        self._settings: list[list[dict[str, Any]]] = []
        # Lightning restores neither the random generators nor the loader. So these are kept: as they were
        # when the epoch was shuffled, before the coming batch was loaded, and after.
        self._random: dict[str, Any] = {}
        self._resumed: dict[str, Any] | None = None

    def on_fit_start(self, trainer: Any, module: Any) -> None:
        if self._trial.checkpoint and trainer.ckpt_path is None:
            raise RuntimeError(
                "this trial has a checkpoint, but the Trainer is starting over. "
                "Call trainer.fit(..., ckpt_path=callback.checkpoint)."
            )
        self._settings = [[_plain(group) for group in each.param_groups] for each in trainer.optimizers]
        own_file = Path(trainer.ckpt_path).with_name(self._own_file_name) if trainer.ckpt_path else None
        if own_file and own_file.exists():
            self._resumed = torch.load(own_file, map_location="cpu", weights_only=False)

    def on_train_start(self, trainer: Any, module: Any) -> None:
        if self._resumed:
            _apply_own_settings(trainer, self._resumed["settings"], self._settings)
            self._random = self._resumed["random"]
            self._return_to_batch(trainer, self._resumed["batch"])

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        if self._resumed:
            return
        self._random = {"epoch": capture_random()}
        # Lightning has already opened the first epoch's loader, with random numbers that cannot be had again.
        if not self._has_trained and trainer.ckpt_path is None:
            iter(trainer.fit_loop._data_fetcher)

    def on_train_batch_start(self, trainer: Any, module: Any, batch: Any, batch_idx: int) -> None:
        if self._resumed:
            restore_random(self._resumed["random"]["after_loading"])
            self._resumed = None
            # Otherwise Lightning steps the learning rate twice at the end of this epoch.
            trainer.fit_loop._restarting = False
        self._batch = batch_idx
        # Gradients that have been accumulated are in no checkpoint.
        self._speak(trainer, can_save=batch_idx % trainer.accumulate_grad_batches == 0)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._has_trained = True
        self._random["before_loading"] = capture_random()
        if (batch_idx + 1) % self._log_every == 0:
            loss = outputs.get("loss") if isinstance(outputs, Mapping) else outputs
            self._point = {"loss": loss, **_numbers(trainer.logged_metrics), **_place(trainer)}

    def on_validation_start(self, trainer: Any, module: Any) -> None:
        if self._report_is_due:
            self._report(trainer, save=None)

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if trainer.state.fn != "fit":
            self._reporter.report(_numbers(trainer.callback_metrics))
        elif self._has_trained:
            self._report_is_due = True
            self._random["before_loading"] = capture_random()
        elif "before_loading" in self._random:  # Lightning may repeat a validation on resuming.
            restore_random(self._random["before_loading"])

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._report_is_due |= self._has_trained and not trainer.enable_validation

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._batch = 0
        self._random["epoch"] = capture_random()
        self._speak(trainer, can_save=True)

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        if self._is_saving:
            # The batch has been loaded but not trained, so even the last one does not end its epoch.
            progress = checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]
            progress["is_last_batch"] = False
            progress["current"] = dict.fromkeys(progress["current"], self._batch)
            progress["total"] = dict.fromkeys(progress["total"], progress["total"]["completed"])

    @property
    def _own_file_name(self) -> str:
        return f"perdure-rank{self._trial.rank}.pt"

    def _return_to_batch(self, trainer: Any, batch: int) -> None:
        """Opens the epoch's loader as it was opened before, and passes over what has been trained on."""
        warnings.filterwarnings(
            "ignore", "You're resuming from a checkpoint that ended before the epoch ended"
        )
        for loader in trainer.fit_loop._combined_loader.flattened:
            for holder in (loader, getattr(loader, "batch_sampler", None)):
                if set_epoch := getattr(getattr(holder, "sampler", None), "set_epoch", None):
                    set_epoch(trainer.current_epoch)
        restore_random(self._random["epoch"])
        fetcher = iter(trainer.fit_loop._data_fetcher)
        for _ in range(batch):
            next(fetcher)
        fetcher.fetched -= batch  # Lightning adds them itself.
        if batch == 0:
            self._random["before_loading"] = capture_random()
        restore_random(self._random["before_loading"])

    def _speak(self, trainer: Any, can_save: bool) -> None:
        def save(directory: Path) -> None:
            random = {**self._random, "after_loading": capture_random()}
            own = {"batch": self._batch, "random": random, "settings": self._settings}
            with open(directory / self._own_file_name, "wb") as file:
                torch.save(own, file)
            self._is_saving = True
            try:
                trainer.save_checkpoint(directory / _FILE)
            finally:
                self._is_saving = False

        point, self._point = self._point, None
        if point is not None:
            self._reporter.log(point, save if can_save and not self._report_is_due else None)
        # A report waits for a batch where it can save, so that a trial that is stopped has a checkpoint.
        if self._report_is_due and can_save:
            self._report(trainer, save)

    def _report(self, trainer: Any, save: Saver | None) -> None:
        self._report_is_due = False
        self._reporter.report(
            {**_numbers(trainer.callback_metrics), "global_step": trainer.global_step}, save
        )


def _numbers(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metrics.items() if not torch.is_tensor(value) or value.numel() == 1}


def _place(trainer: Any) -> dict[str, int]:
    return {"epoch": trainer.current_epoch, "global_step": trainer.global_step}


def _plain(group: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in group.items() if isinstance(value, (int, float, tuple))}


def _apply_own_settings(
    trainer: Any, saved: list[list[dict[str, Any]]], own: list[list[dict[str, Any]]]
) -> None:
    """Lightning has restored the checkpoint's, which under population-based training are another trial's."""
    for optimizer, before, now in zip(trainer.optimizers, saved, own):
        if before == now:
            continue
        ratios = []
        for group, old, new in zip(optimizer.param_groups, before, now):
            rate = "initial_lr" if "initial_lr" in new else "lr"
            ratios.append(new[rate] / old[rate] if old.get(rate) else 1)
            group.update(
                {key: new[key] for key in new if "lr" not in key.split("_") and new[key] != old.get(key)}
            )
        schedulers = [
            each.scheduler for each in trainer.lr_scheduler_configs if each.scheduler.optimizer is optimizer
        ]
        rescale_learning_rate(optimizer, schedulers, ratios)
