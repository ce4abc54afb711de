"""The exceptions of the Ray Tune layer."""

from __future__ import annotations


class TuneError(Exception):
    """A search could not go on, or some of its trials failed."""


class TrialError(TuneError):
    """A trial's failure. Where it can be, it is also an instance of the class that the trial raised."""

    cause: BaseException | None = None


class TrainingFailedError(RuntimeError):
    """A trainer's only trial failed."""


def trial_error(text: str, cause: BaseException | None) -> TrialError:
    error = TrialError(text)
    if isinstance(cause, Exception):
        members = {"__init__": Exception.__init__, "__str__": lambda _: text, "__reduce__": _reduce}
        try:
            error = type(f"TrialError({type(cause).__name__})", (TrialError, type(cause)), members)(text)
        except TypeError:  # Not every class can be a base.
            error = TrialError(text)
    error.cause = cause
    return error


def _reduce(error: TrialError) -> tuple[object, ...]:
    return trial_error, (str(error), error.cause)
