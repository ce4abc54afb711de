"""One rank of a gang. It keeps a diary, and acts on cues as scripted.py does, each also for one `rank`.

Its loss is x + 1/step + 100 * rank. `total` sums the losses and passes through checkpoints:
every rank saves it under the one name `total`, and also as `shards/RANK`, unless `savers` lists fewer ranks.
"""

import atexit
import json
import os
import socket
import time
from pathlib import Path

import perdure

VARIABLES = (
    "RANK",
    "WORLD_SIZE",
    "LOCAL_RANK",
    "LOCAL_WORLD_SIZE",
    "GROUP_RANK",
    "MASTER_ADDR",
    "MASTER_PORT",
)


def note(trial, what, **facts):
    entry = {"what": what, "trial": trial.id, "attempt": trial.attempt, "rank": trial.rank, **facts}
    with open("diary.jsonl", "a") as diary:
        diary.write(json.dumps(entry) + "\n")


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.005)


def fail(trial):
    raise KeyError("failing on cue")


def lose_connection(trial):
    """Leaves word once it has stated its failure, so that it can be made the first to fail."""
    atexit.register(Path("noticed").touch)
    raise RuntimeError("[gloo/transport/tcp/pair.cc:598] Connection closed by peer [127.0.0.1]:4321")


def wait(trial):
    note(trial, "waiting")
    wait_for("gate")


def meet(trial):
    """As init_process_group does: rank 0 listens at the given place, and the others call it."""
    place = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    listening = f"listening.{trial.id}.{trial.attempt}"
    if trial.rank > 0:
        wait_for(listening)
        socket.create_connection(place).close()
        return
    with socket.create_server(place) as server:
        Path(listening).touch()
        for _ in range(1, trial.world_size):
            server.accept()[0].close()


ACTIONS = {
    "raise": fail,
    "lose connection": lose_connection,
    "be seen": lambda trial: Path("noticed").touch(),
    "be noticed": lambda trial: wait_for("noticed"),
    "exit 0": lambda trial: os._exit(0),
    "log": lambda trial: trial.log({"batch": 1}),
    "report": lambda trial: trial.report({}),
    "wait": wait,
    "meet": meet,
}


def act(trial, point):
    here = {"at": point, "trial": trial.id, "attempt": trial.attempt, "rank": trial.rank}
    for cue in json.loads(Path("cues.json").read_text()):
        if all(cue.get(key, value) == value for key, value in here.items()):
            ACTIONS[cue["do"]](trial)


def train(trial):
    source = trial.checkpoint
    total = float((source / "total").read_text()) if source else 0.0
    shards = {path.name: float(path.read_text()) for path in source.glob("shards/*")} if source else {}
    env = {name: os.environ.get(name) for name in VARIABLES}
    note(trial, "started", step=trial.step, seed=trial.seed, total=total, shards=shards, env=env)
    print(f"rank {trial.rank} of {trial.world_size}")

    def save(directory):
        (directory / "total").write_text(repr(total))
        act(trial, "save")
        (directory / "shards").mkdir()
        (directory / "shards" / str(trial.rank)).write_text(repr(total))

    saves = trial.rank in trial.params.get("savers", [trial.rank])
    act(trial, "start")
    for step in range(trial.step + 1, trial.params.get("epochs", 3) + 1):
        act(trial, step)
        loss = trial.params.get("x", 0) + 1 / step + 100 * trial.rank
        total += loss
        try:
            trial.report({"loss": loss, "total": total}, save=save if saves else None)
        except perdure.Stop:
            note(trial, "stopped", step=step)
            raise
    act(trial, "end")


if __name__ == "__main__":
    os.chdir(os.environ.get("E2E_STAGE", "."))
    perdure.main(train)
