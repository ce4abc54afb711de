"""Runs the model of examples/huggingface or examples/lightning, and dies once in each step of `die_in`.

The parameter `trainer` holds further settings for the library's Trainer.
"""

import os
import signal
import sys
from pathlib import Path

import torch

import perdure

FRAMEWORK = sys.argv[1]
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples" / FRAMEWORK))
import train as example  # noqa: E402


def perhaps_die(trial, step):
    marker = trial.dir / f"died-in-{step}"
    if step in trial.params["die_in"] and trial.rank == 0 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def with_huggingface(trial):
    from transformers import TrainerCallback

    class Mortal(TrainerCallback):
        def on_step_begin(self, args, state, control, **objects):
            perhaps_die(trial, state.global_step + 1)

    usual = example.TrainingArguments
    example.TrainingArguments = lambda **settings: usual(**{**settings, **trial.params["trainer"]})
    callback = example.PerdureCallback()
    trainer = example.make_trainer(trial, callback)
    trainer.add_callback(Mortal())
    trainer.train(resume_from_checkpoint=None if "forgets" in trial.params else callback.checkpoint)


def with_lightning(trial):
    class Mortal(example.Wave):
        def training_step(self, batch, index):
            if self.training:
                perhaps_die(trial, self.current_epoch * self.trainer.num_training_batches + index + 1)
                self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"])
            return super().training_step(batch, index)

    def augment(samples):
        inputs, targets = torch.utils.data.default_collate(samples)
        return inputs + torch.randn_like(inputs) / 100, targets

    callback = example.PerdureCallback()
    quiet = {"enable_checkpointing": False, "enable_progress_bar": False, "logger": False}
    settings = {"max_epochs": trial.params["epochs"], **quiet, **trial.params["trainer"]}
    loaders = example.make_loader(256, shuffle=True), example.make_loader(64, shuffle=False)
    loaders[0].collate_fn = augment
    example.lightning.Trainer(callbacks=[callback], **settings).fit(
        Mortal(trial.params["lr"], 16),
        *loaders,
        ckpt_path=None if "forgets" in trial.params else callback.checkpoint,
    )


perdure.main({"huggingface": with_huggingface, "lightning": with_lightning}[FRAMEWORK])
