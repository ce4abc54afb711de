"""A run seen from a host that its lock does not reach, as on Lustre with localflock."""

import json
import os
import signal
import subprocess

import pytest
from harness import BIN, column, cue
from processes import PATIENCE
from slurm_harness import define_endless

pytestmark = pytest.mark.heavy


def elsewhere(search, *arguments):
    """Runs perdure under another host name, with lock files of that host's own."""
    script = """
        hostname elsewhere
        touch "$0/own-lock" "$0/own-journal-lock"
        mount --bind "$0/own-lock" "$1/lock"
        mount --bind "$0/own-journal-lock" "$1/journal/LOCK"
        shift
        exec "$@"
    """
    prefix = ["unshare", "--uts", "--mount", "sh", "-ec", script, search.folder, search.dir]
    command = [*prefix, BIN / "perdure", *arguments]
    return subprocess.run(command, env=search.env, capture_output=True, text=True, timeout=PATIENCE)


def state_from_elsewhere(search):
    return json.loads(elsewhere(search, "status", search.dir, "--json").stdout)["state"]


def test_a_job_s_run_is_live_from_outside_it(slurm, search):
    define_endless(search)
    job = slurm.start_example()
    assert json.loads(slurm.call("perdure", "status", search.dir, "--json"))["state"] == "running"
    assert state_from_elsewhere(search) == "running"

    holder = f"on node1 (Slurm job {job.id})"
    assert holder in slurm.call("perdure", "resume", search.dir, status=2)
    refusal = elsewhere(search, "resume", search.dir)
    assert (refusal.returncode, holder in refusal.stderr) == (2, True)

    search.open_gate()
    job.finish()
    assert state_from_elsewhere(search) == "finished"


def test_a_frozen_head_that_was_taken_over_stops_without_writing(namespaces, search):
    search.define(cue("wait", at=2, attempt=1))
    frozen = search.start_until_waiting()
    frozen.signal(signal.SIGSTOP)
    # Its trial's report now waits for it.
    search.open_gate()
    os.utime(search.dir / "lock.lease", (0, 0))
    assert elsewhere(search, "resume", search.dir).returncode == 0
    journal = {file.name: file.read_bytes() for file in (search.dir / "journal").iterdir()}

    frozen.signal(signal.SIGCONT)
    assert "another host took over" in frozen.finish(status=75).err
    assert {file.name: file.read_bytes() for file in (search.dir / "journal").iterdir()} == journal
    assert column(search.trial()["attempts"], "outcome") == ["interrupted", "completed"]
