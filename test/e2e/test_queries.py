"""status, results, best, logs and events, and the summary at the end of a run."""

import csv
import io
import time
from pathlib import Path

import pytest
from harness import column, cue, curves, strict_json

pytestmark = pytest.mark.sanitized

# Trial 0 has the best report of all, and trial 1 the best last report.
SPACE = curves("1 8 9", "4 2 3")


def test_status_of_a_live_run(search):
    search.define(cue("raise", at=2, attempt=1), cue("wait", at=3), name="demo", space={"x": 1})
    search.start_until_waiting()
    status = search.status()
    (trial,) = status["trials"]
    assert {"name": "demo", "state": "running", "metric": "loss", "mode": "min"}.items() <= status.items()
    expected = {"id": 0, "state": "running", "params": {"x": 1}, "step": 2, "failures": 1, "error": None}
    assert {key: trial[key] for key in expected} == expected
    assert trial["metrics"] == {"loss": 1.5, "total": 3.5}
    assert column(trial["checkpoints"], "step") == [1, 2]
    assert all(Path(kept["path"]).is_absolute() for kept in trial["checkpoints"])
    assert all(column(trial["attempts"], "node"))
    assert [
        (attempt["number"], attempt["from_step"], attempt["outcome"], attempt["charged"])
        for attempt in trial["attempts"]
    ] == [(1, 0, "error", True), (2, 1, None, False)]
    assert {"demo", "running"} <= set(search.perdure("status", search.dir).out.replace(":", " ").split())


def test_the_run_ends_by_showing_the_best_trial_and_its_checkpoint(search):
    search.define(space=SPACE)
    result = search.run()
    best = search.best()
    assert result.err == ""
    assert "\x1b" not in result.out
    ending = "\n".join(result.out.splitlines()[-10:])
    assert "trial 1" in ending.lower()
    assert "checkpoints/" + Path(best["best_checkpoint"]["path"]).name in ending


@pytest.mark.parametrize(
    ("options", "trial", "step", "score"), [([], 1, 2, 2), (["--scope", "all"], 0, 1, 1)]
)
def test_best(search, options, trial, step, score):
    search.define(space=SPACE)
    search.run()
    best = search.best(*options)
    checkpoint = best.pop("best_checkpoint")
    assert search.trials()[trial].items() <= best.items()
    assert (checkpoint["step"], checkpoint["score"]) == (step, score)
    assert Path(checkpoint["path"], "step").read_text() == str(step)
    assert checkpoint["path"] in search.perdure("best", search.dir, *options).out


def test_results_give_a_row_for_each_trial_or_report(search):
    search.define(space=SPACE)
    started = time.time()
    search.run()

    def results(*options):
        return search.perdure("results", search.dir, *options).out

    assert [strict_json(line)["metrics"]["loss"] for line in results("--format", "jsonl").splitlines()] == [
        9,
        3,
    ]
    assert len(list(csv.DictReader(io.StringIO(results("--format", "csv"))))) == 2
    assert results().count("completed") == 2

    history = search.history()
    assert all(started - 1 < row.pop("time") < time.time() + 1 for row in history)
    assert history[-1] == {"trial": 1, "step": 3, "attempt": 1, "metrics": {"loss": 3, "total": 9}}
    assert [(row["trial"], row["step"]) for row in history] == [
        (0, 1),
        (0, 2),
        (0, 3),
        (1, 1),
        (1, 2),
        (1, 3),
    ]


def test_csv_has_every_column_ever_reported_and_keeps_text_whole(search):
    command = search.sdk_program("""
        trial.report({"loss": 0.1 + 0.2})
        trial.report({"loss": 1, "late": 'a,"b"\\nc'})
    """)
    search.define(command=command)
    search.run()
    text = search.perdure("results", search.dir, "--history", "--format", "csv").out
    rows = list(csv.DictReader(io.StringIO(text)))
    loss, late = (next(name for name in rows[0] if name.endswith(key)) for key in ("loss", "late"))
    assert [(float(row[loss]), row[late]) for row in rows] == [(0.1 + 0.2, ""), (1, 'a,"b"\nc')]


def test_after_a_rollback_results_show_the_latest_report_and_events_show_all(search):
    command = search.sdk_program("""
        for _ in range(3 if trial.attempt == 1 else 2):
            trial.report({"loss": trial.attempt})
        assert trial.attempt == 2
    """)
    search.define(command=command)
    search.run()
    assert [(row["step"], row["attempt"]) for row in search.history()] == [(1, 2), (2, 2)]
    assert column(search.events("reported"), "step") == [1, 2, 3, 1, 2]


def test_events_are_the_journal_in_order(search):
    search.define(space={"epochs": 1})
    search.run()
    events = search.events()
    assert column(events, "number") == list(range(1, len(events) + 1))
    assert [kind for kind in column(events, "type") if kind not in ("tick", "run_ending")] == [
        "session_started",
        "trial_created",
        "attempt_started",
        "reported",
        "checkpoint_committed",
        "attempt_ended",
        "run_ended",
    ]


def test_logs_hold_both_streams_of_each_attempt(search):
    search.define(cue("raise", at=2, attempt=1))
    search.run()
    text = search.perdure("logs", search.dir, 0).out
    lines = ["attempt 1 on stdout", "attempt 1 on stderr", "failing on cue", "attempt 2 on stdout"]
    assert sorted(lines, key=text.index) == lines
    assert "attempt 1" not in (search.dir / "trials/0/attempt-2.log").read_text()
    assert "7" in search.perdure("logs", search.dir, 7, status=2).err


def test_logs_follow_a_trial_across_attempts_until_it_ends(search):
    search.define(cue("wait", at=1), cue("raise", at=2, attempt=1))
    run = search.start_until_waiting()
    follower = search.launch("logs", search.dir, 0, "-f")
    follower.wait_to_say("attempt 1 on stderr")
    search.open_gate()
    run.finish()
    assert follower.finish().out.count("on stdout") == 2


def test_queries_exit_0_when_the_run_has_no_result(search):
    search.define(cue("raise", at=1), failure={"max_failures": 0})
    search.run(status=1)
    assert "errored" in search.perdure("status", search.dir).out
    assert "errored" in search.perdure("results", search.dir).out
    assert search.history() == []
    assert search.best() is None
