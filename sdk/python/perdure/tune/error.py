"""Where Ray keeps its exception."""

from ._core.errors import TuneError

__all__ = ["TuneError"]
