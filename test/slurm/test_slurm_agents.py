"""`--slurm` starts an agent on each node, with what the job has there."""

import shlex
import signal
import subprocess

import pytest
from harness import column
from processes import signal_each
from slurm_harness import NODES, MiB, attempts_of, define_endless

pytestmark = pytest.mark.heavy


def offers(search):
    """CPUs and MiB by node."""
    nodes = column(search.events("node_changed"), "node")
    return {node["name"]: (node["milli_cpus"] // 1000, node["memory"] // MiB) for node in nodes}


@pytest.mark.parametrize(
    ("request_", "launcher", "granted"),
    [
        ("--nodes=3 --ntasks-per-node=1 --cpus-per-task=2 --mem=1500", "", dict.fromkeys(NODES, (2, 1244))),
        (
            "--nodes=2 --ntasks=3 --cpus-per-task=2 --mem-per-cpu=300",
            "",
            {"node1": (4, 944), "node2": (2, 450)},
        ),
        ("--nodes=1 --exclusive --mem=0 --export=NONE", "", {"node1": (4, 1744)}),
        ("--nodes=2 --ntasks-per-node=2", "srun -N1 -n1 -c1", dict.fromkeys(NODES[:2], (2, 600))),
    ],
    ids=["even", "uneven", "exclusive", "head under srun"],
)
def test_trials_fill_what_was_granted(slurm, search, request_, launcher, granted):
    places = sum(cpus for cpus, _ in granted.values())
    define_endless(search, num_samples=places + 1, resources={"memory": "100MiB"})
    # As a script must under --export=NONE.
    exports = shlex.join(["export", *(f"{name}={search.env[name]}" for name in ("PATH", "PYTHONPATH"))])
    job = slurm.submit(*request_.split(), f"--wrap={exports}; {launcher} {slurm.head_command()}")
    job.wait_until(lambda: len(search.diary("running")) >= places, "every CPU has a trial")
    assert offers(search) == granted
    nodes = column(attempts_of(search), "node")
    assert {node: nodes.count(node) for node in nodes} == {node: cpus for node, (cpus, _) in granted.items()}
    for env in column(search.diary("running"), "env"):
        assert env["SLURM_JOB_ID"] == job.id
        assert not {"SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"} & set(env)
    search.open_gate()
    job.finish()


@pytest.mark.parametrize(
    ("request_", "cards"), [("--gpus=1", 1), ("--gpus-per-task=1 --ntasks=2", 2), ("--exclusive", 2)]
)
def test_only_the_granted_gpus_are_used(slurm, search, gpus, request_, cards):
    uuids = [gpus.add(24 << 30).uuid for _ in range(3)]
    gpus.attach(search.env)
    define_endless(search, num_samples=3, resources={"cpus": 0.25, "gpu_memory": "all", "memory": "50MiB"})
    job = slurm.submit("--nodes=1", *request_.split(), f"--wrap={slurm.head_command()}")
    job.wait_until(lambda: len(search.diary("running")) >= cards, "every card has a trial")
    search.open_gate()
    job.finish()
    assert {entry["env"]["CUDA_VISIBLE_DEVICES"] for entry in search.diary("running")} == set(uuids[:cards])


def test_a_gang_spans_nodes_from_salloc(slurm, search):
    body = """
        import socket
        master = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
        server = socket.create_server(("", master[1])) if trial.rank == 0 else None
        trial.report({"loss": 1})
        if server:
            hosts = [server.accept()[0].recv(64).decode() for _ in range(2)]
        else:
            socket.create_connection(master).sendall(socket.gethostname().encode())
        trial.report({"loss": 0, "hosts": sorted([socket.gethostname(), *hosts]) if server else []})
    """
    search.define(command=search.sdk_program(body), resources={"num_workers": 3})
    slurm.call("salloc", "--nodes=3", *shlex.split(slurm.head_command()))
    assert search.trial()["metrics"]["hosts"] == list(NODES)


def test_nodes_need_not_see_the_run_directory(slurm, search):
    search.define()
    search.dir = "/mnt/run"
    output = slurm.call("salloc", "--nodes=1", *shlex.split(slurm.head_command()))
    assert "failed" not in output
    assert '"completed"' in slurm.call("perdure", "status", search.dir, "--json")


def test_an_agent_that_slurm_kills_is_replaced_and_nothing_is_charged(slurm, search):
    define_endless(search, num_samples=2, cluster={"node_timeout": "5s"})
    job = slurm.start_example(trials=2)
    bystander = job.agent_step("node1")
    slurm.call("scancel", "--signal=KILL", job.agent_step("node2"))
    job.wait_until(lambda: len(search.diary("running")) == 3, "the trial runs again")
    assert job.agent_step("node1") == bystander
    search.open_gate()
    assert "The agent on node2 failed" in job.finish()
    attempts = attempts_of(search)
    assert sorted(column(attempts, "outcome")) == ["completed", "completed", "node_lost"]
    assert not any(column(attempts, "charged"))


def test_flags_cannot_raise_what_was_granted(slurm, search):
    search.define()
    head = slurm.head_command("--cpus=8", "--memory=10GiB")
    slurm.submit("--nodes=1", "--cpus-per-task=2", "--mem=1500", f"--wrap={head}").finish()
    assert offers(search) == {"node1": (2, 1244)}


def test_a_job_that_no_longer_has_room_for_a_gang_is_requeued(slurm, search):
    define_endless(search, resources={"num_workers": 2})
    job = slurm.start_example(trials=2)
    # scancel fails if the step has gone by the time that it looks again.
    slurm.call("scancel", "--signal=TERM", job.agent_step("node2"), status=None)
    job.wait_until(lambda: job.field("Restarts") == "1", "the job is requeued")
    assert "Too few agents for one trial are left" in job.output
    assert not any(column(attempts_of(search), "charged"))


def test_a_head_that_is_started_again_takes_over_the_agents(slurm, search):
    define_endless(search)
    head = slurm.head_command()
    job = slurm.submit("--nodes=1", f"--wrap={head}; {head}")
    job.wait_until(lambda: search.diary("running"), "the trial runs")
    heads = [pid for pid in search.processes() if b"perdure\0run\0" in command_line(pid)]
    signal_each(heads, signal.SIGKILL)
    job.wait_until(lambda: search.events("attempt_adopted"), "the attempt is adopted")
    search.open_gate()
    job.finish()
    assert column(attempts_of(search), "outcome") == ["completed"]


def command_line(pid):
    return subprocess.run(["cat", f"/proc/{pid}/cmdline"], capture_output=True).stdout


def test_the_run_stops_if_no_agent_can_be_had(slurm, search):
    search.define()
    (search.folder / "srun").write_text("#!/bin/sh\necho 'srun: error: out of order' >&2\nexit 2\n")
    (search.folder / "srun").chmod(0o755)
    search.env["PATH"] = f"{search.folder}:{search.env['PATH']}"
    job = slurm.submit_example()
    output = job.finish("FAILED")
    assert "srun: error: out of order" in output
    assert "No agent is left" in output
    assert (job.field("ExitCode"), job.field("Restarts")) == ("75:0", "0")


@pytest.mark.parametrize(
    ("launcher", "options", "resources", "named"),
    [
        ("", [], {}, "only inside a Slurm job"),
        ("salloc", ["--requeue"], {}, "submitted with sbatch"),
        ("srun --ntasks=2", [], {}, "only once in a job"),
        ("salloc", ["--cpus=0.5"], {}, "less than resources.cpus"),
        ("salloc", [], {"cpus": 2}, "--cpus-per-task"),
        ("salloc", [], {"gpus": 1}, "--gpus-per-node"),
    ],
)
def test_a_job_that_cannot_work_is_refused(slurm, search, launcher, options, resources, named):
    search.define(resources=resources)
    assert named in slurm.call(*launcher.split(), *shlex.split(slurm.head_command(*options)), status=2)
    assert not search.dir.exists()
