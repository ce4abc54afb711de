"""A trial to start from. Put your model in place of `State`, and an epoch of yours in `fit_one_epoch`.

`python3 train.py` runs it once by hand, with the defaults below.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import perdure


@dataclass
class State:
    """All that training needs to go on. For PyTorch, perdure.torch.save and .load take care of it."""

    weight: float = 0.0
    velocity: float = 0.0

    def save(self, directory: Path) -> None:
        (directory / "state.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, directory: Path) -> "State":
        return cls(**json.loads((directory / "state.json").read_text()))


def fit_one_epoch(state: State, lr: float, momentum: float) -> float:
    state.velocity = momentum * state.velocity - lr * 2 * (state.weight - 3)
    state.weight += state.velocity
    return (state.weight - 3) ** 2


def train(trial: perdure.Trial) -> None:
    # After a crash or a pause, a trial starts in a new process from its last checkpoint.
    state = State.load(trial.checkpoint) if trial.checkpoint else State()
    for _ in range(trial.step, trial.params["epochs"]):
        loss = fit_one_epoch(state, trial.params["lr"], trial.params.get("momentum", 0))
        # Perdure calls `save` when it wants a checkpoint, and ends the function here if the trial is to stop.
        trial.report({"loss": loss}, save=state.save)


if __name__ == "__main__":
    perdure.main(train, defaults={"lr": 0.1, "epochs": 9})
