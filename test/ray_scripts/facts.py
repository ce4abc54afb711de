"""What the scripts say of their results. It knows neither Ray nor Perdure."""

import json
import os


def state(**facts):
    with open("facts.json", "w") as file:
        json.dump(facts, file, default=lambda number: number.item())


def of_grid(results, metric, *names, mode=None, ordered=True):
    """A restored Ray lists its trials in another order."""
    best = results.get_best_result(metric, mode)
    trials = [
        {
            **_trial(result.config, result.metrics, metric, names),
            "kept": [
                row["training_iteration"] for kept, row in result.best_checkpoints if os.path.isdir(kept.path)
            ],
        }
        for result in results
    ]
    return {
        "trials": trials if ordered else sorted(trials, key=lambda trial: trial["point"]),
        "counts": {"terminated": results.num_terminated, "errored": results.num_errors},
        "best": _trial(best.config, best.metrics, metric, names),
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
