"""Plants bugs in a copy of the runtime, one at a time, and sees how soon the simulator catches each."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, Optional

SEEDS_AT_A_TIME = 50
MOST_SEEDS = 1000


class Bug(NamedTuple):
    file: str
    sound: str
    broken: str


BUGS = {
    "acknowledge-before-journalling": Bug(
        "actors/experiment.cpp",
        "append({event}, [promise, event]() mutable { promise.deliver(std::move(event)); });",
        "promise.deliver(Event(event)); append({event}, [] {});",
    ),
    "skip-the-stale-attempt-check": Bug(
        "actors/trial.cpp",
        "return running() && key.attempt == attempt().number &&",
        "return running() &&",
    ),
    "skip-a-sync": Bug(
        "storage/journal.cpp",
        "return !std::holds_alternative<Tick>(event.body);",
        "return !std::holds_alternative<CheckpointCommitted>(event.body);",
    ),
    "start-trials-over-the-disk-budget": Bug(
        "policy/workload.cpp",
        "std::min(free_places(), room_on_disk.value_or(width))",
        "free_places()",
    ),
    "release-a-lease-early": Bug(
        "actors/trial.cpp",
        "void answer() {",
        "void answer() { if (agreed_outcome(attempt())) tell(elders_.placement, Release{.trial = id_});",
    ),
    "let-a-failure-undo-a-stop": Bug(
        "policy/failure.cpp",
        "if (is_finished(end.state)) return;",
        "if (is_finished(end.state) || end.setback) return;",
    ),
    "forget-a-rung-on-replay": Bug(
        "actors/experiment.cpp",
        "for (const auto& mark : trial.marks) scheduler_->observe(trial.id, mark);",
        "for (const auto& mark : trial.marks) if (mark.rung > 1) scheduler_->observe(trial.id, mark);",
    ),
    "forget-paused-trials-on-replay": Bug(
        "actors/experiment.cpp",
        "lineup_.add(entry);",
        "if (!awaits_waking(entry.record) || ran_in_session(entry.record, run_.session)) lineup_.add(entry);",
    ),
    "misrecord-the-position-a-fit-read": Bug(
        "actors/experiment.cpp",
        "created.read_position = read_position_;",
        "created.read_position = read_position_ + (read_position_ % 7 == 0 ? 1 : 0);",
    ),
    "delete-a-checkpoint-that-a-clone-needs": Bug(
        "policy/retention.cpp",
        "return !claims(trial) && !(state.run.shares_checkpoints",
        "return !claims(trial) && !(state.run.ended",
    ),
    "keep-the-end-from-the-trials": Bug(
        "actors/experiment.cpp",
        "if (trial) tell(trial, RunEnding{ending});",
        "if (!trial) continue;",
    ),
    "lease-memory-before-it-is-back": Bug(
        "policy/outside_memory.cpp",
        "withheld_ += kept;",
        "outside_ = returning_ = 0;",
    ),
    "ignore-the-other-searches": Bug(
        "policy/gpu_account.cpp",
        "for (const auto& entry : entries) {",
        "for (const auto& entry : entries) { if (entry.tenants > 0) continue;",
    ),
    "charge-for-a-neighbours-oom": Bug(
        "policy/shortage.cpp",
        "if (!exited_.exit.at_limit && (exited_.gpu_room < limit || had_margin)) {",
        "if (limit == 0 && had_margin) {",
    ),
    "never-repeat-a-message": Bug(
        "actors/worker.cpp",
        "if (now() >= process.sent_at + resend_interval) send_news(key, process);",
        "if (now() >= process.sent_at + resend_interval) process.sent_at = now();",
    ),
    "give-up-on-a-node-that-is-heard": Bug(
        "policy/roster.cpp",
        "member.silence = {};",
        "if (beat.draining) member.silence = {};",
    ),
    "rejoin-before-stale-attempts-are-gone": Bug(
        "actors/worker.cpp",
        "if (std::ranges::all_of(memory_->processes, has_exited)) self()->quit();",
        "if (std::ranges::count_if(memory_->processes, has_exited) >= 0) self()->quit();",
    ),
    "adopt-nothing-on-resume": Bug(
        "policy/handover.cpp",
        "const bool adopts = accepts_agents &&",
        "const bool adopts = !accepts_agents &&",
    ),
    "commit-before-every-rank-has-saved": Bug(
        "policy/crew.cpp",
        "std::ranges::all_of(ranks_ | std::views::drop(1), has_saved)",
        "std::ranges::all_of(ranks_ | std::views::drop(2), has_saved)",
    ),
    "let-a-follower-run-ahead": Bug(
        "policy/lockstep.cpp",
        "if (std::is_lt(order)) return Instruction::proceed;",
        "if (std::is_neq(order)) return Instruction::proceed;",
    ),
}


def can_plant(bug: Bug, root: Path) -> bool:
    file = root / bug.file
    return file.exists() and file.read_text().count(bug.sound) == 1


def copy_sources(root: Path, copy: Path) -> None:
    """Keeps the files' times, so that a later run rebuilds only what has changed."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".*", "build", "perdure-runs"))
    # An earlier run may have left the build with a bug in it.
    for bug in BUGS.values():
        (copy / bug.file).touch()


def first_failure(build: Path, jobs: int, most_seeds: int) -> Optional[tuple[int, str]]:
    """Builds, and returns the first seed that shows a violation, with its text."""
    make = ["cmake", "--build", str(build), "--parallel", str(jobs), "--target", "perdure_cli"]
    subprocess.run(make, check=True, stdout=sys.stderr)
    for first in range(0, most_seeds, SEEDS_AT_A_TIME):
        simulate = [
            str(build / "bin/perdure"),
            "simulate",
            "--json",
            f"--seed={first}",
            f"--seeds={SEEDS_AT_A_TIME}",
        ]
        failures = json.loads(subprocess.run(simulate, capture_output=True, check=False).stdout)["failures"]
        if failures:
            return failures[0]["seed"], failures[0]["what"]
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="plant-bugs")
    parser.add_argument("--root", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("bugs", nargs="*")
    options = parser.parse_args()
    if unknown := set(options.bugs) - set(BUGS):
        parser.error(f"no bug is called {min(unknown)}; there are: {', '.join(BUGS)}")
    names = options.bugs or list(BUGS)
    if stale := [name for name in names if not can_plant(BUGS[name], options.root)]:
        sys.exit(
            f"the source no longer has the one line to replace for {', '.join(stale)}; update {__file__}"
        )

    copy, build = options.root / ".cache/planted/source", options.root / ".cache/planted/build"
    copy_sources(options.root, copy)
    # Unoptimised: the time goes on compiling, not on the few seeds.
    configure = ["cmake", "-S", str(copy), "-B", str(build), "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None"]
    subprocess.run(configure, check=True, stdout=sys.stderr)
    if failure := first_failure(build, options.jobs, SEEDS_AT_A_TIME):
        sys.exit(f"seed {failure[0]} fails with no bug planted: {failure[1]}")

    missed = 0
    for name in names:
        bug = BUGS[name]
        text = (copy / bug.file).read_text()
        (copy / bug.file).write_text(text.replace(bug.sound, bug.broken))
        failure = first_failure(build, options.jobs, MOST_SEEDS)
        (copy / bug.file).write_text(text)
        if failure:
            print(f"{name}: caught after {failure[0] + 1} seeds: {failure[1]}", flush=True)
        else:
            print(f"{name}: MISSED by {MOST_SEEDS} seeds", flush=True)
            missed += 1
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
