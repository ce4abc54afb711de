"""Usage: with_tune.py ray|perdure reuse|clean DIRECTORY. It continues the search that it finds there."""

from __future__ import annotations

import importlib
import os
import sys

from overhead_bench.programs import workload

package, processes, directory = sys.argv[1:]


def trainable(config: dict[str, float]) -> None:
    workload.train(config["x"], importlib.import_module(f"{package}.tune").report)


tune = importlib.import_module(f"{package}.tune")
if package == "ray":
    # `max_concurrent_trials` would slow it down, so the CPUs set the limit.
    importlib.import_module("ray").init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
else:
    importlib.import_module("perdure").init(num_cpus=2)

if tune.Tuner.can_restore(os.path.join(directory, "run")):
    tuner = tune.Tuner.restore(os.path.join(directory, "run"), trainable)
else:
    tuner = tune.Tuner(
        trainable,
        param_space={"x": tune.uniform(0, 1)},
        tune_config=tune.TuneConfig(num_samples=workload.TRIALS, reuse_actors=processes == "reuse"),
        run_config=tune.RunConfig(
            name="run", storage_path=directory, verbose=0, failure_config=tune.FailureConfig(max_failures=3)
        ),
    )
tuner.fit()
