"""Trial 2 fails and trial 3 kills the runtime, each once, so that the run is left unfinished."""

import os
import signal
import time

import perdure


def train(trial):
    total = float((trial.checkpoint / "total").read_text()) if trial.checkpoint else 0.0
    offset = float(trial.shared["offset"].read_text())
    for step in range(trial.step + 1, 5):
        if (trial.id, trial.attempt, step) == (2, 1, 2):
            raise RuntimeError("failing on purpose")
        if (trial.id, trial.attempt, step) == (3, 1, 3):
            os.kill(int(os.environ["RUNTIME_PID"]), signal.SIGKILL)
            time.sleep(60)
        loss = offset + trial.params["x"] / step
        total += loss
        trial.log({"batch": step})
        trial.report({"loss": loss, "total": total}, lambda to, t=total: (to / "total").write_text(repr(t)))


perdure.main(train)
