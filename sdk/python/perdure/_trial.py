"""What a training function sees."""

from __future__ import annotations

import os
from _thread import RLock  # `threading` would add to the cost of every fork.
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ._gpu import GpuLease
from ._link import Link, Message
from ._metrics import plain_metrics

Saver = Callable[[Path], object]
_Result = TypeVar("_Result")


class Stop(BaseException):
    """Raised by `report` and `log` when the attempt is to end. `except Exception` lets it through."""


class _SharedPaths(dict[str, Path]):
    def __missing__(self, name: str) -> Path:
        raise KeyError(
            f"there is no shared object {name!r} in {list(self)}; add it to the experiment's `shared`, "
            "or to perdure.main's when starting by hand"
        )


class Trial:
    """One attempt at one configuration. `perdure.main` makes it.

    Attributes:
        params: The configuration, nested as in the experiment's `space`.
        checkpoint: The directory to restore from, or None on a fresh start.
        id: The trial's number, from 0.
        attempt: This attempt's number, from 1.
        seed: The same in every attempt of the trial, and for all its ranks.
        rank: This process's place among the trial's `world_size` processes.
    """

    def __init__(self, start: Message, link: Link, lease: GpuLease | None = None) -> None:
        self.params: dict[str, Any] = start["params"]
        self.checkpoint: Path | None = Path(start["checkpoint"]) if start["checkpoint"] else None
        self.id: int = start["trial"]
        self.attempt: int = start["attempt"]
        self.seed: int = start["seed"]
        self.rank: int = start["rank"]
        self.world_size: int = start["world_size"]
        self._start = start
        self._step: int = start["step"]
        self._link = link
        self._lease = lease or GpuLease(start)
        self._pid = os.getpid()
        # Re-entrant, so that a report from inside `save` gets an error rather than a deadlock.
        self._lock = RLock()
        self._busy = False
        self._stopped = False

    @cached_property
    def dir(self) -> Path:
        """A folder that outlives attempts."""
        return Path(self._start["dir"])

    @cached_property
    def shared(self) -> dict[str, Path]:
        """Read-only paths, by name."""
        return _SharedPaths({name: Path(path) for name, path in self._start["shared"].items()})

    @property
    def step(self) -> int:
        """The number of reports so far, counting those that `checkpoint` holds.

        Under population-based training it stays the trial's own count when `checkpoint` is another trial's.
        """
        return self._step

    @property
    def gpu_memory(self) -> int:
        """Bytes leased on each of the trial's GPUs, CUDA context included. A report may change it."""
        return self._lease.bytes

    def report(
        self, metrics: Mapping[str, Any], save: Saver | None = None, *, force_save: bool = False
    ) -> None:
        """Ends a step, and returns once the runtime has recorded it.

        `save` is called with an empty directory when the runtime wants a checkpoint, or always with
        `force_save`. Raises `Stop` when the attempt is to end.
        """
        if force_save and save is None:
            raise ValueError("force_save=True needs a save function")
        self._submit("report", metrics, save, force_save)

    def log(self, metrics: Mapping[str, Any], save: Saver | None = None) -> None:
        """Records a point inside a step. Like `report`, but `step` stays and no scheduler judges it."""
        self._submit("log", metrics, save, force_save=False)

    def _log_and_save_later(self, metrics: Mapping[str, Any]) -> Callable[[Saver], None] | None:
        """For a framework that cannot save on the spot. What it returns must be called before any report."""
        request = {"type": "log", "metrics": plain_metrics(metrics), "save": "able"}
        directory = self._in_turn("log", lambda: self._ask(request))
        if directory is None:
            return None
        return lambda save: self._in_turn("log", lambda: self._save(directory, save))

    def _submit(self, kind: str, metrics: Mapping[str, Any], save: Saver | None, force_save: bool) -> None:
        if save is not None and not callable(save):
            raise TypeError(f"save must be a function that takes a directory, not {type(save).__name__}")
        offer = "no" if save is None else "now" if force_save else "able"

        def ask_and_save() -> None:
            directory = self._ask({"type": kind, "metrics": plain_metrics(metrics), "save": offer})
            if directory is not None and save is not None:
                self._save(directory, save)

        self._in_turn(kind, ask_and_save)

    def _in_turn(self, kind: str, action: Callable[[], _Result]) -> _Result:
        # Checked before locking: a fork may have copied the lock while another thread held it.
        if os.getpid() != self._pid:
            raise RuntimeError(f"trial.{kind}() was called in a forked child; send the values to the parent")
        with self._lock:
            if self._stopped:
                raise Stop
            if self._busy:
                raise RuntimeError(
                    f"trial.{kind}() cannot be called from a save function or a signal handler"
                )
            self._busy = True
            try:
                return action()
            finally:
                self._busy = False

    def _ask(self, request: Message) -> Path | None:
        """Returns the directory to save in, if the runtime wants a checkpoint."""
        reply = self._link.exchange(self._lease.with_figures(request))
        if request["type"] == "report":
            self._step += 1
        self._lease.follow(reply)
        if reply["type"] == "save" and request["save"] != "no":
            return Path(reply["dir"])
        self._obey(reply)
        return None

    def _save(self, directory: Path, save: Saver) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        save(directory)
        reply = self._link.exchange({"type": "saved"})
        self._lease.follow(reply)
        self._obey(reply)

    def _obey(self, reply: Message) -> None:
        if reply["type"] == "stop":
            self._stopped = True
            raise Stop
        if reply["type"] != "continue":
            raise RuntimeError(f"unexpected reply from the Perdure runtime: {reply}")
