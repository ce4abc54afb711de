"""What the scripts say of their results. It knows neither Ray nor Perdure."""

import json
import os


def state(**facts):
    with open("facts.json", "w") as file:
        json.dump(facts, file, default=lambda number: number.item())


def of_grid(results, metric, *names, mode=None):
    best = results.get_best_result(metric, mode)
    trials = [
        {**_trial(result.config, result.metrics, metric, names), **_kept(result)}
        for result in in_order(results)
    ]
    return {
        "trials": trials,
        "counts": {"terminated": results.num_terminated, "errored": results.num_errors},
        "best": _trial(best.config, best.metrics, metric, names),
    }


def in_order(results):
    """Ray lists trials in any order, but their ids end in their numbers."""
    return sorted(results, key=lambda result: result.metrics["trial_id"][-5:])


def _kept(result):
    paths = [kept.path for kept, _ in result.best_checkpoints] + (
        [result.checkpoint.path] if result.checkpoint else []
    )
    return {
        "best_checkpoints": [row["training_iteration"] for _, row in result.best_checkpoints],
        "on_disk": sum(map(os.path.isdir, set(paths))),
    }


def of_analysis(analysis, metric, *names):
    def checkpoint_files(trial):
        checkpoint = analysis.get_last_checkpoint(trial)
        return {name: _text(checkpoint.path, name) for name in os.listdir(checkpoint.path) if name[0] != "."}

    trials = [
        {
            **_trial(trial.config, trial.last_result, metric, names),
            "status": trial.status,
            "last": checkpoint_files(trial),
        }
        for trial in analysis.trials
    ]
    return {
        "trials": sorted(trials, key=lambda trial: trial["point"]),
        "best": _trial(analysis.best_config, analysis.best_result, metric, names),
    }


def _text(folder, name):
    with open(os.path.join(folder, name), "rb") as file:
        return file.read().hex()


def _trial(config, metrics, metric, names):
    point = []
    for name in names:
        value = config
        for key in name.split("/"):
            value = value[key]
        point.append(value)
    return {"point": point, "steps": metrics["training_iteration"], metric: round(float(metrics[metric]), 5)}
