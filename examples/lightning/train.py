"""Fits a sine wave with a LightningModule that knows nothing of Perdure."""

from typing import Any

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset

import perdure
from perdure.lightning import PerdureCallback


class Wave(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, lr: float, width: int) -> None:
        super().__init__()
        self.lr = lr
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(1, width), torch.nn.Tanh(), torch.nn.Dropout(0.05), torch.nn.Linear(width, 1)
        )

    def training_step(self, batch: list[torch.Tensor], index: int) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.layers(batch[0]), batch[1])

    def validation_step(self, batch: list[torch.Tensor], index: int) -> None:
        self.log("val_loss", self.training_step(batch, index))

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), lr=self.lr)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.9)]


def make_loader(count: int, shuffle: bool) -> Any:
    inputs = torch.linspace(-3, 3, count).reshape(-1, 1)
    return DataLoader(TensorDataset(inputs, inputs.sin()), batch_size=32, shuffle=shuffle)


def train(trial: perdure.Trial) -> None:
    callback = PerdureCallback()
    trainer = lightning.Trainer(
        max_epochs=trial.params["epochs"],
        callbacks=[callback],
        enable_checkpointing=False,
        enable_progress_bar=False,
        logger=False,
    )
    model = Wave(trial.params["lr"], trial.params["width"])
    trainer.fit(
        model, make_loader(256, shuffle=True), make_loader(64, shuffle=False), ckpt_path=callback.checkpoint
    )


if __name__ == "__main__":
    perdure.main(train, defaults={"lr": 0.03, "width": 16, "epochs": 2})
