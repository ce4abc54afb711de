"""One session of a search, as the script that called `fit` sees it."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..._unsupported import refuse_if
from ..progress_reporter import CLIReporter
from . import machine, run_files, session
from .errors import TuneError
from .freezing import Frozen, freeze
from .notes import note
from .paths import replace_file
from .records import TrialRecord, read_status, read_trials
from .run_files import Search
from .runtime import Ending, run_session
from .subject import Subject

_REFUSED = 2
_INTERRUPTED = 75
_LARGE = 10 * 2**20
_BREAKDOWNS = {
    "cannot_save": "this scheduler pauses trials, and they had no checkpoint. Pass checkpoint= to "
    "report() at least once in each perturbation_interval or rung, or give the class save_checkpoint.",
    "no_device": "too few working GPUs are left; `perdure doctor` shows them.",
}


class Outcome(NamedTuple):
    trials: list[TrialRecord]
    interrupted: bool


def resume_flags(*, unfinished: bool, errored: bool, restart_errored: bool) -> list[str]:
    if errored and restart_errored:
        raise ValueError("errored trials can be resumed or restarted, not both. Choose one.")
    wanted = {"--skip-unfinished": not unfinished, "--errored": errored, "--restart-errored": restart_errored}
    return [flag for flag, given in wanted.items() if given]


def start(search: Search, subject: Subject, reporter: CLIReporter | None) -> Outcome:
    flags, pickles = _prepare(search, subject)
    wanted = search.run
    run_files.create_search(search, pickles)
    if search.run != wanted:
        note(
            f"{wanted} is taken, so this new run is in {search.run}. Tuner.restore continues an earlier one."
        )
    ending = _run(search, flags, reporter)
    if ending.status == _REFUSED:
        run_files.remove_search(search.run)
    return _conclude(search, ending, reporter)


def resume(
    search: Search, subject: Subject, reporter: CLIReporter | None, leftovers: Sequence[str]
) -> Outcome:
    flags, pickles = _prepare(search, subject)
    file = run_files.experiment_file(search.run)
    earlier_file, earlier_objects = file.read_bytes(), run_files.objects_in_use(search.run)
    run_files.write_search(search, pickles)
    objects = run_files.objects_in_use(search.run)
    ending = _run(search, [*flags, *leftovers], reporter)
    if ending.status == _REFUSED:
        replace_file(file, earlier_file)
        run_files.remove_objects(search.run, objects - earlier_objects)
    elif ending.status in (0, 1):  # Otherwise the journal may still name the earlier ones.
        run_files.remove_objects(search.run, earlier_objects - objects)
    return _conclude(search, ending, reporter)


def _prepare(search: Search, subject: Subject) -> tuple[list[str], dict[str, Frozen]]:
    refuse_if(
        session.current(), "a search or a trainer inside a trial", "Pass the trainer itself to the Tuner."
    )
    flags = machine.current().flags(needs_gpus=bool(search.document["resources"].get("gpus")))
    return flags, {
        "trainable": _freeze_aloud(subject.trainable, "The trainable"),
        "space": _freeze_aloud(search.space.sources, "The param_space"),
    }


def _freeze_aloud(value: object, what: str) -> Frozen:
    frozen = freeze(value, what)
    size = f"{frozen.size / 2**20:.1f} MiB"
    if frozen.cuda_tensors:
        note(
            f"{what} holds CUDA tensors. They were copied to the CPU and are stored once ({size} in all); "
            "each trial gets them on its own GPU. This process still has its own on the GPU."
        )
    elif frozen.size >= _LARGE:
        note(f"{what} holds {size} of data, which is stored once for all trials.")
    return frozen


def _run(search: Search, flags: Sequence[str], reporter: CLIReporter | None) -> Ending:
    verbose = search.setup["verbose"]
    reported_at = time.monotonic()

    def show(text: str) -> None:
        # A search goes on when nobody reads its progress any more.
        with contextlib.suppress(OSError):
            if verbose:
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
            else:
                for line in re.findall(r"(?:warning: |the run is ending: ).*", text):
                    note(line)

    def tick() -> None:
        nonlocal reported_at
        if verbose and reporter and time.monotonic() - reported_at >= reporter.max_report_frequency:
            with contextlib.suppress(TuneError):  # The journal may not be there yet.
                show(reporter.table(read_trials(search, with_history=False), search.document))
            reported_at = time.monotonic()

    return run_session([run_files.experiment_file(search.run), "--dir", search.run, *flags], show, tick)


def _was_paused(search: Search, ending: Ending) -> bool:
    if ending.status != _INTERRUPTED or ending.complaint:
        return False
    return bool(read_status(search)["end_reason"] == "paused")


def _conclude(search: Search, ending: Ending, reporter: CLIReporter | None) -> Outcome:
    if ending.signal not in (0, signal.SIGINT, signal.SIGUSR1):
        os.kill(os.getpid(), ending.signal)  # It was only put off until the trials had saved.
    if ending.status == _REFUSED:
        raise ValueError(re.sub(r"^.*experiment\.json:\d+: ", "", ending.complaint))
    restoring = f"Continue with Tuner.restore({str(search.run)!r}, trainable).fit()"
    way_on = f"{restoring}, or with `perdure resume`."
    if ending.signal and not (search.run / "journal").is_dir():
        raise KeyboardInterrupt(f"interrupted before any trial started. {way_on}")
    if ending.status not in (0, 1) and not ending.signal and not _was_paused(search, ending):
        cause = ending.complaint or f"perdure ended with status {ending.status} before the search did."
        raise TuneError(f"{cause}\n{way_on}")
    status = read_status(search)
    if ending.status == 1 and status["end_reason"] in _BREAKDOWNS:
        raise TuneError(f"{_BREAKDOWNS[status['end_reason']]} {restoring}.")
    trials = read_trials(search, status)
    if reporter and search.setup["verbose"]:
        print(reporter.table(trials, search.document), end="", flush=True)
    interrupted = ending.status not in (0, 1)
    if interrupted:
        note(f"the search was interrupted. {way_on}")
    if search.setup["raises"] and (error := next((trial.error for trial in trials if trial.error), None)):
        raise error
    return Outcome(trials, interrupted)
