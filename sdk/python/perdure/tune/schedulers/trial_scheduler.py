"""What all schedulers have in common: they are settings for one of the runtime's."""

from __future__ import annotations

from typing import Any

from ..._unsupported import USE_OUR_SCHEDULERS, UnsupportedError


class TrialScheduler:
    metric: str | None = None
    mode: str | None = None

    def __init_subclass__(cls) -> None:
        if any(name.startswith("on_trial_") or name == "choose_trial_to_run" for name in vars(cls)):
            raise UnsupportedError(
                f"a scheduler written in Python, such as {cls.__name__}", USE_OUR_SCHEDULERS
            )

    def setting(self) -> dict[str, Any]:
        """Its entry in the experiment file."""
        return {"type": "fifo"}


class FIFOScheduler(TrialScheduler):
    """Lets every trial finish."""
