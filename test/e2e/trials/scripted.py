"""A trial that does what the test scripts for it, and keeps a diary of what really happened.

It reports `epochs` steps. The loss is x + 1/step unless the parameter `losses` lists one for each step.
`total` sums the losses and passes through checkpoints, so a wrong restore shows.

cues.json lists actions, each for a point `at` (a step about to be reported, "start", "save" or "end") and
optionally one `trial` and `attempt`.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import perdure

# Where the cues, the gate and the diary are. On an agent, that is not the folder that the trial runs in.
STAGE = Path(os.environ.get("E2E_STAGE", "."))


def note(trial, what, **facts):
    entry = {"what": what, "trial": trial.id, "attempt": trial.attempt, **facts}
    with open(STAGE / "diary.jsonl", "a") as diary:
        diary.write(json.dumps(entry) + "\n")


def fail(trial):
    raise RuntimeError("failing on cue")


def fill_disk(trial):
    Path("/dev/full").write_text("x")


def wait(trial, entry="waiting", gate="gate"):
    note(trial, entry)
    while not (STAGE / gate).exists():
        time.sleep(0.005)


def spawn(trial):
    """Leaves a grandchild and a daemon, which hold the trial's lock for as long as they live."""
    lock = os.open(trial.dir / "lock", os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        note(trial, "met a survivor")
    subprocess.run(
        ["sh", "-c", "trap '' TERM HUP; sleep 600 & setsid sleep 600 &"], pass_fds=[lock], check=True
    )
    note(trial, "spawned")


ACTIONS = {
    "raise": fail,
    "exit 3": lambda trial: os._exit(3),
    "crash": lambda trial: os.kill(os.getpid(), signal.SIGSEGV),
    "fill disk": fill_disk,
    "ignore SIGTERM": lambda trial: signal.signal(signal.SIGTERM, signal.SIG_IGN),
    "wait": wait,
    "wait again": lambda trial: wait(trial, "waiting again", "second gate"),
    "spawn": spawn,
}


def act(trial, point):
    here = {"at": point, "trial": trial.id, "attempt": trial.attempt}
    for cue in json.loads((STAGE / "cues.json").read_text()):
        if all(cue.get(key, value) == value for key, value in here.items()):
            ACTIONS[cue["do"]](trial)


def loss_at(step, params):
    if "losses" in params:
        return float(params["losses"].split()[step - 1])
    return params.get("x", 0) + 1 / step


def train(trial):
    total = float((trial.checkpoint / "total").read_text()) if trial.checkpoint else 0.0
    note(trial, "started", step=trial.step, params=trial.params, seed=trial.seed, dir=str(trial.dir))
    print(f"attempt {trial.attempt} on stdout", flush=True)
    print(f"attempt {trial.attempt} on stderr", file=sys.stderr)

    def save(directory):
        (directory / "total").write_text(repr(total))
        act(trial, "save")
        (directory / "step").write_text(str(trial.step))

    act(trial, "start")
    for step in range(trial.step + 1, trial.params.get("epochs", 3) + 1):
        act(trial, step)
        loss = loss_at(step, trial.params)
        total += loss
        metrics = {"loss": loss, "total": total}
        trial.report(metrics, save=save if trial.params.get("saves", True) else None)
        note(trial, "acknowledged", step=step, metrics=metrics)
    act(trial, "end")


if __name__ == "__main__":
    perdure.main(train)
