"""What a run does when its job ends, and when it asks for another."""

import pytest
from harness import column, cue
from slurm_harness import EXAMPLE, attempts_of, define_endless

pytestmark = pytest.mark.heavy


def finish_in_next_job(search, job):
    job.wait_until(lambda: job.field("Restarts") == "1", "the job is requeued")
    search.open_gate()
    output = job.finish()
    assert job.field("Restarts") == "1"
    assert not any(column(attempts_of(search), "charged"))
    assert set(column(search.trials(), "state")) == {"completed"}
    return output


def assert_no_step_was_repeated(search):
    steps = [row["step"] for row in search.events("reported")]
    assert steps == list(range(1, len(steps) + 1))
    assert column(attempts_of(search), "outcome") == ["interrupted", "completed"]


def test_trials_checkpoint_before_the_end_time_and_the_job_is_requeued(slurm, search):
    define_endless(search)
    # A limit is in minutes, so the first job cuts its own short. The time zone is not the controller's.
    shorten = '[ "$SLURM_RESTART_COUNT" ] || scontrol update JobId=$SLURM_JOB_ID EndTime=now+20'
    job = slurm.submit("--time=5", f"--wrap={shorten}; TZ=XXX-9 exec {slurm.head_command('--requeue')}")
    output = finish_in_next_job(search, job)
    assert "so trials checkpoint now" in output
    assert "TIME LIMIT" not in output
    assert_no_step_was_repeated(search)


def test_sigusr1_requeues_only_its_own_task_of_an_array(slurm, search):
    define_endless(search)
    script = f'[ "$SLURM_ARRAY_TASK_ID" = 1 ] || exec sleep 600; exec {slurm.head_command("--requeue")}'
    job = slurm.submit("--array=0-1", f"--wrap={script}")
    array, job.id = job.id, f"{job.id}_1"
    job.wait_until(lambda: search.diary("running"), "the trial runs")
    slurm.call("scancel", "--batch", "--signal=USR1", job.id)
    finish_in_next_job(search, job)
    assert_no_step_was_repeated(search)
    assert "Restarts=0" in slurm.call("scontrol", "show", "job", f"{array}_0")


def test_a_time_limit_that_comes_unforeseen_is_not_charged(slurm, search):
    define_endless(search)
    job = slurm.start_example()
    slurm.call("scontrol", "update", f"JobId={job.id}", "EndTime=now+1")
    assert "TIME LIMIT" in finish_in_next_job(search, job)


def test_a_preempted_job_is_requeued(slurm, search):
    define_endless(search)
    job = slurm.start_example()
    slurm.submit("--partition=urgent", "--nodes=3", "--exclusive", "--wrap=true")
    assert "PREEMPTION" in finish_in_next_job(search, job)


@pytest.mark.parametrize("how", [[], ["--signal=KILL"]], ids=["scancel", "scancel --signal=KILL"])
def test_a_cancelled_job_stays_cancelled_and_nothing_is_charged(slurm, search, how):
    define_endless(search, num_samples=2, cluster={"node_timeout": "5s"})
    job = slurm.start_example(trials=2)
    slurm.call("scancel", *how, job.id)
    job.finish("CANCELLED")
    assert job.field("Restarts") == "0"
    assert search.status()["state"] == "interrupted"

    search.open_gate()
    slurm.submit_example().finish()
    assert not any(column(attempts_of(search), "charged"))


def test_it_gives_up_after_two_jobs_without_progress(slurm, search):
    search.define(cue("wait", at="start"), failure={"shutdown_grace": "1s"})
    job = slurm.submit_example("--nodes=1")
    for jobs in (1, 2):
        job.wait_until(lambda jobs=jobs: len(search.diary("waiting")) == jobs, "the trial starts")
        slurm.call("scancel", "--batch", "--signal=TERM", job.id)
    assert "giving up after 2 jobs in a row" in job.finish("FAILED")
    assert (job.field("ExitCode"), job.field("Restarts")) == ("75:0", "1")


def test_a_command_that_would_start_over_in_each_job_is_refused(slurm, search):
    search.define()
    job = slurm.submit("--mem=1000", EXAMPLE, search.file, "--new")
    assert "--new" in job.finish("FAILED")
    assert job.field("ExitCode") == "2:0"
