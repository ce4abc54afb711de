"""Another way to say `max_concurrent_trials`."""

from __future__ import annotations

from ..._unsupported import refuse_if
from .searcher import Searcher


class ConcurrencyLimiter:
    def __init__(self, searcher: Searcher, max_concurrent: int, batch: bool = False) -> None:
        refuse_if(
            batch, "ConcurrencyLimiter(batch=True)", "Leave it out: searchers allow for running trials."
        )
        self.searcher = searcher
        self.max_concurrent = max_concurrent
