"""Runs every sampler on every problem and seed, and collects their final losses."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from search_bench.saved import load_or_compute
from search_bench.suites import TRIALS, Suite
from search_bench.tuner import Tuner, final_loss

# By problem and then by sampler, a number for each seed.
Outcomes = dict[str, dict[str, list[float]]]


def collect_losses(
    suite: Suite, tuners: Mapping[str, Tuner], to_run: Collection[str], folder: Path
) -> Outcomes:
    """Samplers that are not in `to_run` contribute whichever seeds they have saved."""
    digests = {problem.name: problem.digest() for problem in suite.problems}
    losses: Outcomes = {problem.name: {sampler: [] for sampler in tuners} for problem in suite.problems}
    for sampler, tuner in tuners.items():
        for seed in suite.seeds:
            for problem in suite.problems:
                place = folder / f"{sampler}-{tuner.version}" / f"{problem.name}-{digests[problem.name]}"
                path = place / f"seed-{seed}-trials-{TRIALS}.json"
                if not path.exists():
                    if sampler not in to_run:
                        continue
                    print(f"{sampler}, seed {seed}: {problem.name}", file=sys.stderr, flush=True)
                run = partial(final_loss, tuner, problem, seed, TRIALS)
                losses[problem.name][sampler].append(load_or_compute(path, run))
    return losses
