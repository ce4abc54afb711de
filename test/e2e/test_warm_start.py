"""A program starts once, and each attempt that is forked from it is as good as a fresh one."""

import gzip
import os
import signal

import pytest
from fake_gpus import MiB
from harness import BIN, column, story
from processes import wait_until
from warm_harness import await_waiters, each_ran_once, facts, program, reasons, starts

both_ways = pytest.mark.parametrize("warm_start", ["auto", False])


@pytest.mark.sanitized
def test_the_program_starts_once_and_each_attempt_has_a_clean_process(search):
    body = """
        seen.append(trial.id)
        facts.update(pid=os.getpid(), seen=seen)
    """
    search.define(command=program(search, "seen = []", body), num_samples=12)
    assert "warning" not in search.run(cpus=4).out
    assert len(starts(search)) == 1
    assert len(set(facts(search, "pid") + starts(search))) == 13
    assert facts(search, "seen") == [[number] for number in range(12)]
    assert each_ran_once(search)
    assert search.processes() == {}


def test_it_can_be_turned_off_and_on_again(search):
    search.define(command=program(search), num_samples=2, warm_start=False)
    search.run()
    assert len(starts(search)) == 2
    assert "Changed warm_start" in search.resume("--set", "num_samples=6", "--set", "warm_start=auto").out
    assert (len(starts(search)), reasons(search)) == (3, [])


def test_an_attempt_finds_its_process_as_a_fresh_one_would(new_search):
    body = """
        import random, threading
        status = dict(line.split(":", 1) for line in open("/proc/self/status").read().splitlines())
        facts.update(
            env={name: value.replace(os.getcwd(), "") for name, value in sorted(os.environ.items())
                 if name.startswith(("PERDURE_", "OMP_", "CUDA_", "SET_"))},
            draw=random.random(),
            signals=[status[name] for name in ("SigBlk", "SigIgn", "SigCgt")],
            descriptors=[os.get_inheritable(fd) for fd in range(4)] + sorted(os.listdir("/proc/self/fd")),
            leads_its_group=os.getpgrp() == os.getpid(),
            children=open(f"/proc/self/task/{os.getpid()}/children").read(),
            input=sys.stdin.read(),
            is_main=threading.current_thread() is threading.main_thread(),
        )
        print("out", trial.id)
        subprocess.run(f"echo err {trial.id} >&2", shell=True)
    """
    outcomes = []
    for warm_start in ("auto", False):
        search = new_search()
        command = program(search, "os.environ['SET_EARLY'] = 'yes'", body)
        search.define(command=command, num_samples=3, resources={"cpus": 2}, warm_start=warm_start)
        search.run(cpus=4)
        assert len(starts(search)) == (1 if warm_start else 3)
        logs = [search.perdure("logs", search.dir, number).out for number in range(3)]
        outcomes.append((column(search.trials(), "metrics"), logs))
    assert outcomes[0] == outcomes[1]
    assert len({metrics["draw"] for metrics in outcomes[0][0]}) == 3
    assert outcomes[0][0][2]["env"]["OMP_NUM_THREADS"] == "2"
    assert "out 2\nerr 2\n" in outcomes[0][1][2]


def test_each_attempt_sees_its_own_gpu(search, gpus):
    cards = [gpus.add(), gpus.add()]
    gpus.attach(search.env)
    body = """
        facts.update(visible=os.environ["CUDA_VISIBLE_DEVICES"], leased=os.environ["PERDURE_GPU_MEMORY"])
        assert int(facts["leased"]) == trial.gpu_memory
        wait_at_gate()
    """
    search.define(
        command=program(search, body=body),
        num_samples=2,
        resources={"gpu_memory": "50%", "max_trials_per_gpu": 1},
    )
    command = search.start(cpus=2)
    await_waiters(search, command, 2)
    search.open_gate()
    command.finish()
    assert len(starts(search)) == 1
    assert sorted(facts(search, "visible")) == sorted(card.uuid for card in cards)


def test_data_is_shared_but_counts_in_full_for_each_attempt(search):
    body = """
        helper = subprocess.Popen(["sleep", "600"]) if trial.id == 1 else None
        if trial.id == 2 and os.fork() == 0:
            time.sleep(600)
        wait_at_gate()
        rollup = dict(line.split()[:2] for line in open("/proc/self/smaps_rollup").readlines()[1:])
        facts.update(private=int(rollup["Private_Dirty:"]) * 1024, sum=data.count(1))
    """
    search.define(command=program(search, f"data = bytes([1]) * {100 * MiB}", body), num_samples=3)
    command = search.start(cpus=3)
    await_waiters(search, command, 3)
    search.open_gate()
    command.finish()
    assert facts(search, "sum") == [100 * MiB] * 3
    assert max(facts(search, "private")) < 20 * MiB
    for trial in search.trials():
        assert 95 * MiB < trial["attempts"][0]["host_peak"] < 140 * MiB


def test_a_file_that_was_opened_early_has_its_own_place_in_each_attempt(search):
    (search.folder / "letters").write_text("abcdef")
    before = """
        letters = open("letters", "rb", buffering=0)
        letters.read(1)
        os.remove("letters")
    """
    search.define(command=program(search, before, "facts['read'] = letters.read(2).decode()"), num_samples=3)
    search.run()
    assert facts(search, "read") == ["bc"] * 3


def test_what_is_printed_early_is_in_the_first_log_alone_even_if_it_was_buffered(search):
    before = "import ctypes; print('by Python'); ctypes.CDLL(None).puts(b'by C')"
    search.define(command=program(search, before), env={"PYTHONUNBUFFERED": ""}, num_samples=2)
    search.run()
    logs = [search.perdure("logs", search.dir, number).out for number in range(2)]
    assert [(log.count("by Python"), log.count("by C")) for log in logs] == [(1, 1), (0, 0)]


@both_ways
def test_an_attempt_exits_as_python_does(search, warm_start):
    before = """
        import atexit, gzip, threading
        journal = open("journal", "a")
        def say(what):
            print(what, os.environ["PERDURE_" + "TRIAL_ID"])
        atexit.register(say, "early handler")
    """
    body = """
        global packed
        atexit.register(say, "late handler")
        threading.Timer(0.05, say, ["thread"]).start()
        journal.write(f"{trial.id} ")
        packed = gzip.open(trial.dir / "packed", "wt")
        packed.write("never closed")
    """
    search.define(command=program(search, before, body, "say('after')"), num_samples=2, warm_start=warm_start)
    search.run()
    assert len(starts(search)) == (1 if warm_start else 2)
    assert (search.folder / "journal").read_text() == "0 1 "
    assert gzip.decompress((search.dir / "trials/1/work/packed").read_bytes()) == b"never closed"
    lines = search.perdure("logs", search.dir, 1).out.splitlines()[-4:]
    assert (sorted(lines[:2]), lines[2:]) == (["after 1", "thread 1"], ["late handler 1", "early handler 1"])


@pytest.mark.parametrize(
    ("ending", "env", "outcome"),
    [
        ("print('last words', end='')", {}, "completed"),
        ("print('last words', end='')", {"PYTHONUNBUFFERED": ""}, "completed"),
        ("import ctypes; ctypes.CDLL(None).printf(b'last words')", {"PYTHONUNBUFFERED": ""}, "completed"),
        ("import atexit; atexit.register(print, 'last words')", {}, "completed"),
        ("print('last words'); sys.exit(0)", {}, "completed"),
        ("print('last words'); raise SystemExit(3)", {}, "error"),
        ("raise ValueError('last words')", {}, "error"),
    ],
)
def test_what_follows_main_decides_the_end(search, ending, env, outcome):
    search.define(command=program(search, after=ending), env=env, failure={"max_failures": 0})
    search.run(status=int(outcome == "error"))
    assert column(search.trial()["attempts"], "outcome") == [outcome]
    assert "last words" in search.perdure("logs", search.dir, 0).out


@pytest.mark.sanitized
def test_a_limit_is_each_attempts_own(search):
    body = f"hoard = bytes([1]) * {MiB} * (300 if trial.id == 1 else 60); wait_at_gate()"
    search.define(
        command=program(search, body=body),
        num_samples=4,
        resources={"memory": "120MiB"},
        failure={"max_failures": 0},
    )
    command = search.start(cpus=4)
    command.wait_to_say("errored")
    await_waiters(search, command, 3)
    search.open_gate()
    command.finish(status=1)
    assert [story(trial)[0][1] for trial in search.trials()] == [
        "completed",
        "host_oom",
        "completed",
        "completed",
    ]
    assert len(starts(search)) == 1


@pytest.mark.sanitized
@pytest.mark.parametrize("victim", ["forker", "keeper"])
def test_the_loss_of_its_forker_or_keeper_costs_an_attempt_nothing(search, victim):
    body = """
        if (trial.id, trial.attempt) == (0, 1):
            subprocess.run("setsid sleep 600 &", shell=True)
            forker = os.getppid()
            keeper = int(open(f"/proc/{forker}/stat").read().split()[3])
            os.kill(locals()[sys.argv[1]], signal.SIGKILL)
            time.sleep(600)
    """
    search.define(command=[*program(search, body=body), victim], num_samples=2)
    search.run()
    assert story(search.trials()[0]) == [(0, "interrupted", False), (0, "completed", False)]
    assert (len(starts(search)), search.processes()) == (1, {})


@pytest.mark.sanitized
def test_nothing_outlives_a_killed_runtime(search):
    body = """
        if trial.id > 0:
            subprocess.run("setsid sleep 600 &", shell=True)
            wait_at_gate()
    """
    search.define(command=program(search, body=body), num_samples=3)
    command = search.start(cpus=3)
    await_waiters(search, command, 2)
    command.kill()
    search.wait_for_no_processes()


def test_attempts_that_wait_for_the_imports_can_be_interrupted(search):
    search.define(command=program(search, "wait_at_gate()"), num_samples=3)
    command = search.start(cpus=3)
    await_waiters(search, command, 1)
    wait_until(lambda: column(search.trials(), "state") == ["running"] * 3, "all three have been launched")
    command.signal(signal.SIGINT)
    command.finish(status=75)
    assert [story(trial) for trial in search.trials()] == [[(0, "interrupted", False)]] * 3
    assert (len(starts(search)), search.processes()) == (1, {})


def test_hundreds_run_at_once_with_few_descriptors(search):
    body = "pathlib.Path(f'waiting-{os.getpid()}').touch(); open('gate').close()"
    os.mkfifo(search.folder / "gate")
    search.define(command=program(search, body=body), num_samples=256, resources={"cpus": 0.01})
    search.prefix = ("sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "sh")
    command = search.start(cpus=3)
    await_waiters(search, command, 256)
    with open(search.folder / "gate", "w"):
        command.finish()
    assert each_ran_once(search)
    assert len(starts(search)) == 1


@pytest.mark.sanitized
@pytest.mark.parametrize(("arguments", "real_starts"), [([], 1), (["with a thread"], 4)])
def test_a_cpp_program_starts_once_where_that_is_safe(search, arguments, real_starts):
    (search.folder / "letters").write_text("abcdef")
    search.define(
        command=[str(BIN / "cpp_warm_trial"), *arguments],
        space={"variable": "PERDURE_TRIAL_ID"},
        num_samples=4,
    )
    search.run(cpus=2)
    assert len(starts(search)) == real_starts
    assert ["starts threads" in reason for reason in reasons(search)] == [True] * len(arguments)
    assert (facts(search, "loss"), facts(search, "letter")) == ([1] * 4, ["a"] * 4)
    assert len(set(facts(search, "pid"))) == len(set(facts(search, "draw"))) == 4
    logs = [search.perdure("logs", search.dir, number).out for number in range(4)]
    assert "trial 3, never flushed" in logs[3]
    assert sum(log.count("starting up") for log in logs) == real_starts


@pytest.mark.parametrize(("warm_start", "real_starts"), [(True, 1), (False, 4)])
def test_a_tuners_imports_and_data_are_loaded_once(script, warm_start, real_starts):
    (script.folder / "heavy.py").write_text(
        "import os\nwith open('imports', 'a') as f: print(os.getpid(), file=f)\n"
    )
    found = script.run(
        f"tuning = tune.TuneConfig(warm_start={warm_start})",
        """
        import heavy

        def train(config, table):
            table.append(config["x"])
            tune.report({"length": len(table), "pid": os.getpid(), "module": heavy.__name__})

        trainable = tune.with_parameters(train, table=[0])
        space = {"x": tune.grid_search([1, 2, 3, 4])}
        tuner = tune.Tuner(trainable, param_space=space, tune_config=tuning, run_config=at_run())
        rows = [each.metrics for each in tuner.fit()]
        say(lengths=[row["length"] for row in rows], pids=len({row["pid"] for row in rows}))
    """,
    )
    assert found == {"lengths": [2] * 4, "pids": 4}
    assert len(starts(script.search)) == 1 + real_starts  # The script imports it too.


@pytest.mark.heavy
def test_torch_is_imported_once_and_still_computes_on_its_threads(search):
    before = "import numpy, torch\nmodel = torch.nn.Linear(4, 4)"
    body = """
        product = torch.randn(600, 600, requires_grad=True) @ torch.ones(600, 600)
        product.sum().backward()
        assert (numpy.ones((400, 400)) @ numpy.ones((400, 400)))[0, 0] == 400
        batches = torch.utils.data.DataLoader(range(8), batch_size=4, num_workers=1)
        facts.update(threads=torch.get_num_threads(), draw=product[0, 0].item(), batches=len(list(batches)))
    """
    search.define(command=program(search, before, body), num_samples=3, resources={"cpus": 2})
    search.run(cpus=4)
    assert (len(starts(search)), reasons(search)) == (1, [])
    assert facts(search, "threads") == [min(2, len(os.sched_getaffinity(0)))] * 3
    assert (facts(search, "batches"), len(set(facts(search, "draw")))) == ([2] * 3, 3)
