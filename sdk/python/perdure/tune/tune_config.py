"""What to search for, and how."""

from __future__ import annotations

import datetime
from dataclasses import dataclass

from .._unsupported import refuse_if
from ._core.arguments import explains_arguments
from .schedulers import TrialScheduler
from .search import ConcurrencyLimiter, Searcher


@explains_arguments
@dataclass
class TuneConfig:
    """`metric` and `mode` may instead come from the scheduler or the searcher.

    Trials get a process each and are known by number, so `reuse_actors` and the creators do nothing.
    With `warm_start`, which Ray lacks, the trainable is loaded once, and each trial is forked from there.
    """

    mode: str | None = None
    metric: str | None = None
    search_alg: Searcher | ConcurrencyLimiter | None = None
    scheduler: TrialScheduler | None = None
    num_samples: int = 1
    max_concurrent_trials: int | None = None
    time_budget_s: float | datetime.timedelta | None = None
    reuse_actors: bool = False
    trial_name_creator: object = None
    trial_dirname_creator: object = None
    chdir_to_trial_dir: bool = True
    warm_start: bool = True

    def __post_init__(self) -> None:
        refuse_if(
            not self.chdir_to_trial_dir, "chdir_to_trial_dir", "Set the variable RAY_CHDIR_TO_TRIAL_DIR=0."
        )
