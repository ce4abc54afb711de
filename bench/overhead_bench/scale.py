"""The figures of bench/scale. Trials are in C++, so that the runtime's own cost shows."""

from __future__ import annotations

import argparse
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from search_bench.report import Verdict

from . import figures, measures, processes
from .figures import at_least, under
from .search import Command, Load, Search, perdure_run

_REPEATS = 3


class Scale:
    def __init__(self, build: Path) -> None:
        self._build = build

    def tool(self, folder: Path, load: Load) -> Command:
        return perdure_run(self._build, folder, load, [self._build / "bench" / "overhead_trial"])

    def trials(self) -> Iterator[Verdict]:
        small = 1 / measures.trials_per_second(self.tool, Load(trials=10_000, reports=10), clean=True)
        load = Load(trials=100_000, reports=10)
        with Search(self.tool, load) as search:
            search.launch()
            peaks = [search.finish()]
            began = search.stamps("began")
            large = (began[-1].time - began[0].time) / (len(began) - 1)
            growth = f"Cost of a trial of 10 reports, {figures.seconds(small)} among 10,000 and"
            yield under(
                f"{growth} {figures.seconds(large)} among 100,000", [large / small], 1.5, figures.times
            )
            for flags in ([], ["--json"]):
                took = [self._time_status(search, flags) for _ in range(_REPEATS)]
                yield under(f"`{' '.join(['status', *flags])}` of 100,000 trials", took, 1, figures.seconds)
            resumes = []
            for more in range(1, _REPEATS + 1):
                launched_at = search.launch(replace(load, trials=load.trials + more))
                peaks.append(search.finish())
                resumes.append(search.stamps("began")[0].time - launched_at)
        yield under("Resume of 100,000 trials, to a trial running", resumes, 3, figures.seconds)
        yield under("The runtime's peak, in the run and its resumes", [max(peaks)], 300e6, _megabytes)

    def _time_status(self, search: Search, flags: list[str]) -> float:
        began = time.monotonic()
        command: Command = [self._build / "bin" / "perdure", "status", search.folder / "run", *flags]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    def width(self) -> Iterator[Verdict]:
        load = Load(
            trials=512, idle_seconds=5, settings={"resources": {"cpus": 0.007}, "max_concurrent_trials": 256}
        )
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        with Search(self.tool, load) as search:
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
            search.launch()
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            search.finish()
            began = search.stamps("began")
        if len(began) != load.trials:
            raise RuntimeError(f"{load.trials} trials took {len(began)} attempts")
        together = sum(stamp.time < began[0].time + load.idle_seconds for stamp in began)
        yield at_least(
            "Trials at once under a soft limit of 1,024 open files", [together], 256, figures.number
        )

    def checkpoint(self) -> Iterator[Verdict]:
        ratios, plain, slowest, slowest_beside_plain = [], [], [], []
        for _ in range(_REPEATS):
            with Search(self.tool, Load(trials=2, env={"BENCH_CHECKPOINT_MIB": "2048"})) as search:
                search.launch()
                search.wait_for("saved")
                time.sleep(0.5)  # For the answer to a report that was held up.
                writing, written, saving, saved = (
                    search.stamps(what)[0].time for what in ("writing", "written", "saving", "saved")
                )
                plain.append(written - writing)
                ratios.append((saved - saving) / (written - writing))
                slowest.append(_slowest_report(search, saving, saved))
                slowest_beside_plain.append(_slowest_report(search, writing, written))
        base = figures.median_text(plain, figures.seconds)
        yield under(
            f"A 2 GiB checkpoint, over the {base} of writing and syncing it", ratios, 1.5, figures.times
        )
        beside = figures.median_text(slowest_beside_plain, figures.seconds)
        what = f"Another trial's slowest report meanwhile ({beside} beside the plain write)"
        yield under(what, slowest, 0.05, figures.seconds)

    def disk_budget(self) -> list[Verdict]:
        """No target is set for these, so they are only printed."""
        budgets = {"No budget": None, "A budget with room": "1GB", "A budget for half of them": "5MB"}
        for title, budget in budgets.items():
            load = Load(
                trials=10_000,
                settings={"checkpoints": {"disk_budget": budget}} if budget else {},
                env={"BENCH_CHECKPOINT_BYTES": "1000"},
            )
            each = figures.seconds(1 / measures.trials_per_second(self.tool, load, clean=True))
            print(f"- {title}: {each} for each of 10,000 trials with a checkpoint", flush=True)
        return []

    def slow_sync(self) -> list[Verdict]:
        """No target is set for these, so they are only printed."""
        slow = {"LD_PRELOAD": str(self._build / "bench" / "libslow_sync.so")}
        wide = {"resources": {"cpus": 0.125}}
        loads = {
            "Reports from one trial": Load(reports=20_000),
            "Reports from 16 trials at once": Load(trials=16, reports=3000, settings=wide),
            "Trials of one report, two at a time": Load(trials=200),
            "Trials of one report, 16 at a time": Load(trials=1000, settings=wide),
        }
        for title, load in loads.items():
            usual, slowed = (self._median_rate(replace(load, env=env)) for env in ({}, slow))
            print(f"- {title}: {usual} on this disk, {slowed} with 10 ms added to each sync", flush=True)
        return []

    def _median_rate(self, load: Load) -> str:
        def once() -> float:
            if load.reports > 1:
                return measures.reports_per_second(self.tool, load)
            return measures.trials_per_second(self.tool, load, clean=True)

        return figures.rate(statistics.median(once() for _ in range(_REPEATS)))


def _slowest_report(search: Search, first: float, last: float) -> float:
    reports = zip(search.stamps("asked"), search.stamps("answered"))
    return max(end.time - start.time for start, end in reports if end.time >= first and start.time <= last)


def _megabytes(value: float) -> str:
    return f"{figures.number(value / 1e6)} MB"


def main() -> int:
    parts = ("trials", "width", "checkpoint", "disk_budget", "slow_sync")
    parser = argparse.ArgumentParser(prog="bench/scale")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    processes.confine()
    print(f"{figures.machine()}.\n", flush=True)
    scale = Scale(options.build)
    return figures.conclude(verdict for part in options.only for verdict in getattr(scale, part)())


if __name__ == "__main__":
    sys.exit(main())
