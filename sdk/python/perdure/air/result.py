"""What came of one trial."""

from ..tune.result import Result

__all__ = ["Result"]
