"""The same tune.run twice, with resume="AUTO+ERRORED", as a script that a batch system restarts."""

from pathlib import Path

import ray
from facts import of_analysis, state
from ray import tune

BROKEN = Path("broken").resolve()


class Counter(tune.Trainable):
    def setup(self, config):
        self.count = self.restored_at = 0

    def step(self):
        if self.iteration == 3 and self.config["stride"] == 5 and BROKEN.exists():
            raise OSError("the data is away")
        self.count += self.config["stride"]
        return {"count": self.count, "restored_at": self.restored_at}

    def save_checkpoint(self, checkpoint_dir):
        Path(checkpoint_dir, "count").write_text(str(self.count))

    def load_checkpoint(self, checkpoint_dir):
        self.count = self.restored_at = int(Path(checkpoint_dir, "count").read_text())


def search():
    return tune.run(
        Counter,
        name="counting",
        config={"stride": tune.grid_search([1, 5])},
        metric="count",
        mode="max",
        stop={"training_iteration": 5},
        checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=2),
        resume="AUTO+ERRORED",
    )


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
BROKEN.touch()
try:
    search()
    raised = False
except tune.TuneError:
    raised = True
BROKEN.unlink()
analysis = search()
restored_at = sorted(trial.last_result["restored_at"] for trial in analysis.trials)
state(**of_analysis(analysis, "count", "stride"), raised=raised, restored_at=restored_at)
