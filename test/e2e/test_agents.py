"""`perdure agent` and `run --listen`: who gets in, who does not, and how agents come and go."""

import contextlib
import json
import random
import signal
import socket
import ssl
import stat
import struct
import time

import pytest
from cluster_harness import Cluster
from harness import column, cue, story
from processes import PATIENCE
from wire import Relay, connect, edited_join_file, listening_ports, read_until_dropped, tls_context

MiB = 1 << 20
# The header of one of CAF's frames, which claims that 2 GiB follow.
GREEDY_HEADER = struct.pack(">BBBBIQQQ", 2, 0, 0, 0, (2 << 30) - 1, 0, 0, 0)


@pytest.fixture
def head(cluster):
    """Its one trial stops at the gate before its second report."""
    cluster.define(cue("wait", at=2))
    return cluster.start_head()


def join_of(cluster):
    return json.loads(cluster.join_file.read_text())


def nodes_used(search):
    return [column(trial["attempts"], "node") for trial in search.trials()]


def finish_untroubled(cluster):
    cluster.open_gate()
    cluster.finish()
    assert story(cluster.search.trial()) == [(0, "completed", False)]


def call_head(cluster, tmp_path, credentials):
    context = tls_context(ssl.PROTOCOL_TLS_CLIENT, tmp_path, credentials)
    return context.wrap_socket(connect(cluster.address()))


# The join file and the port


def test_the_join_file_is_private_and_all_that_an_agent_needs(cluster, head, tmp_path):
    search = cluster.search
    assert f"perdure agent --join {cluster.join_file}" in head.so_far().out
    assert stat.S_IMODE(cluster.join_file.stat().st_mode) == 0o600
    assert stat.S_IMODE((search.dir / "cluster").stat().st_mode) == 0o700
    search.env["TMPDIR"] = str(tmp_path)
    agent = search.launch("agent", "--join", edited_join_file(cluster.join_file, tmp_path / "copy.json"))
    cluster.wait_for("waiting")
    assert listening_ports(head.process.pid) == [cluster.address()[1]]
    assert listening_ports(agent.process.pid) == []
    (scratch,) = tmp_path.glob("perdure-agents-*")
    assert any(scratch.iterdir())

    finish_untroubled(cluster)
    assert agent.finish().out.endswith("The run is finished.\n")
    assert not any(scratch.iterdir())
    assert nodes_used(search) == [list(cluster.nodes())]


def test_without_listen_no_port_is_open(search):
    search.define(cue("wait", at=2))
    run = search.start_until_waiting()
    assert listening_ports(run.process.pid) == []
    assert not (search.dir / "join.json").exists()


def test_credentials_outlive_a_resume_and_agents_read_the_new_address(cluster, head):
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    before, old_address = join_of(cluster), cluster.address()
    agent.signal(signal.SIGSTOP)  # So that it never calls whatever holds the old port.
    head.kill()
    with socket.create_server(old_address):
        cluster.start_head()
    agent.signal(signal.SIGCONT)
    assert cluster.address() != old_address
    assert join_of(cluster) == {**before, "address": "{}:{}".format(*cluster.address())}
    agent.wait_to_say("Joined again as node a")
    finish_untroubled(cluster)


def test_a_resume_takes_the_same_port_so_that_copies_of_the_join_file_stay_good(cluster, head, tmp_path):
    cluster.join("a", join_file=edited_join_file(cluster.join_file, tmp_path / "copy.json"))
    cluster.wait_for("waiting")
    head.kill()
    cluster.start_head()
    finish_untroubled(cluster)


# Refusals


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"key": None}, "it has no credentials"),
        ({"certificate": "nonsense"}, "its credentials are damaged"),
        ({"address": "nowhere"}, "it has no address"),
    ],
)
def test_an_agent_says_what_its_join_file_lacks(cluster, head, tmp_path, changes, problem):
    join_file = edited_join_file(cluster.join_file, tmp_path / "bad.json", **changes)
    message = cluster.start_agent("a", join_file=join_file).finish(2).err
    assert problem in message
    assert "Copy join.json" in message


def test_a_caller_without_credentials_is_refused(cluster, head, tmp_path):
    assert read_until_dropped(call_head(cluster, tmp_path, None)) == b""
    head.wait_to_say("Refused a connection from 127.0.0.1: it has no credentials.")

    anonymous = tls_context(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.maximum_version = ssl.TLSVersion.TLSv1_2
    anonymous.set_ciphers("aNULL:@SECLEVEL=0")
    with pytest.raises(ssl.SSLError, match="ALERT"):
        anonymous.wrap_socket(connect(cluster.address()))
    head.wait_to_say("the TLS handshake failed")


def test_head_and_agent_each_refuse_another_run(cluster, head, new_search, tmp_path):
    other = Cluster(new_search())
    other.define()
    other.start_head()
    assert read_until_dropped(call_head(cluster, tmp_path, join_of(other))) == b""
    head.wait_to_say("its credentials are another run's")

    astray = edited_join_file(other.join_file, tmp_path / "astray.json", address=join_of(cluster)["address"])
    message = other.start_agent("a", join_file=astray).finish(2).err
    assert "its credentials are another run's" in message
    assert "Use the join file that the run has now" in message
    assert cluster.nodes() == {}


def test_the_head_refuses_an_incompatible_version(cluster, head, tmp_path):
    caller = call_head(cluster, tmp_path, join_of(cluster))
    caller.sendall(b"perdure link 999\n")
    assert read_until_dropped(caller) == b"perdure link 1\n"
    head.wait_to_say("it is of an incompatible version, with link protocol 999 where this one has 1")


def test_an_agent_refuses_an_incompatible_version(cluster, head, tmp_path):
    credentials = json.loads((cluster.search.dir / "cluster" / "credentials.json").read_text())["head"]
    with socket.create_server(("127.0.0.1", 0)) as newer_head:
        newer_head.settimeout(PATIENCE)
        address = "{}:{}".format(*newer_head.getsockname())
        join_file = edited_join_file(cluster.join_file, tmp_path / "newer.json", address=address)
        agent = cluster.start_agent("a", join_file=join_file)
        context = tls_context(ssl.PROTOCOL_TLS_SERVER, tmp_path, credentials)
        with context.wrap_socket(newer_head.accept()[0], server_side=True) as connection:
            connection.sendall(b"perdure link 999\n")
            message = agent.finish(2).err
    assert "incompatible version" in message
    assert "the release of Perdure that its head runs" in message


# The faults of CAF's own network layer. It has two more: see the refusals above, and transport_test.cpp.


def test_an_agent_that_reconnects_at_once_is_heard(cluster, head, tmp_path):
    with contextlib.closing(Relay(cluster.address())) as relay:
        join_file = edited_join_file(cluster.join_file, tmp_path / "relayed.json", address=relay.address)
        agent = cluster.join("a", join_file=join_file)
        cluster.wait_for("waiting")
        for cuts in range(1, 11):
            relay.hang_up()
            agent.wait_to_say("Joined again", times=cuts)
        finish_untroubled(cluster)


def test_silent_and_garbage_callers_are_dropped_and_cost_nothing(cluster, head, tmp_path):
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    began, cpu_before = time.monotonic(), head.cpu_seconds()
    half_a_hello = b"\x16\x03\x01\x02\x00\x01"
    openings = [b"", half_a_hello, b"GET / HTTP/1.1\r\n\r\n", random.Random(0).randbytes(4096)]
    callers = [connect(cluster.address()) for _ in range(5 * len(openings))]
    for caller, opening in zip(callers, 5 * openings):
        caller.sendall(opening)
    # Credentials are no licence to stay silent, before or after naming the protocol.
    callers += [call_head(cluster, tmp_path, join_of(cluster)) for _ in range(2)]
    callers[-1].sendall(b"perdure link 1\n")
    for caller in callers:
        read_until_dropped(caller)
    lasted = time.monotonic() - began
    assert lasted < 10
    assert head.cpu_seconds() - cpu_before < lasted / 10

    # The agent has been just as idle, and is not taken for one of them.
    finish_untroubled(cluster)
    assert "Lost the head" not in agent.so_far().out


def test_no_header_makes_the_head_allocate_what_it_claims(cluster, head, tmp_path):
    peak_before = head.peak_memory()
    stranger = connect(cluster.address())
    stranger.sendall(GREEDY_HEADER)
    read_until_dropped(stranger)
    member = call_head(cluster, tmp_path, join_of(cluster))
    member.sendall(b"perdure link 1\n" + GREEDY_HEADER)
    read_until_dropped(member)
    head.wait_to_say("it does not speak Perdure's protocol")
    assert head.peak_memory() - peak_before < 50 * MiB


def test_missing_or_damaged_credentials_never_abort_the_head(cluster, head):
    search = cluster.search
    credentials = search.dir / "cluster" / "credentials.json"
    kept = json.loads(credentials.read_text())
    credentials.unlink()
    agent = cluster.join("a")
    head.kill()

    credentials.write_text(json.dumps({**kept, "head": {**kept["head"], "certificate": ""}}))
    assert "credentials.json is damaged. Remove it" in search.resume("--listen", "127.0.0.1:0", status=2).err
    credentials.unlink()
    cluster.start_head()
    assert "the join file is now another run's" in agent.finish(75).out
    cluster.join("a")
    cluster.open_gate()
    cluster.finish()


# Coming and going


def test_agents_may_come_before_the_head_or_late_and_share_the_work_with_it(cluster):
    cluster.define(cue("wait", at=2), num_samples=3)
    early = cluster.start_agent("early")
    early.wait_to_say("Waiting for the join file")
    cluster.start_head(cpus=1)
    cluster.wait_for("waiting", 2)
    cluster.join("late")
    cluster.wait_for("waiting", 3)
    cluster.open_gate()
    cluster.finish()
    used = nodes_used(cluster.search)
    assert len({node for (node,) in used}) == 3
    assert used[2] == ["late"]
    assert ["early"] in used


def test_an_agent_brings_its_own_gpus(cluster, gpus):
    card = gpus.add()
    with_cards = dict(cluster.search.env)
    gpus.attach(with_cards)
    cluster.define(resources={"gpus": 1})
    cluster.start_head()
    assert "resources.gpus" in cluster.start_agent("bare", env={"CUDA_VISIBLE_DEVICES": ""}).finish(2).err
    cluster.join("carded", env=with_cards)
    cluster.finish()
    (attempt,) = cluster.search.trial()["attempts"]
    assert (attempt["node"], column(attempt["gpus"], "uuid")) == ("carded", [card.uuid])


def test_names_are_made_unique_and_kept_and_a_work_directory_serves_one_agent(cluster, head):
    cluster.start_agent("first", "--name", "twin").wait_to_say("as node twin.")
    second = cluster.start_agent("second", "--name", "twin")
    second.wait_to_say("as node twin-2.")
    assert "another agent has it" in cluster.start_agent("second").finish(2).err
    second.kill()
    cluster.start_agent("second", "--name", "twin").wait_to_say("as node twin-2.")


def test_an_agent_whose_head_stays_away_cleans_up_and_exits(cluster):
    cluster.define(cue("spawn", at=1), cue("wait", at=2), cluster={"head_timeout": "2s"})
    head = cluster.start_head()
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    assert list(agent.work.rglob("scripted.py"))
    head.kill()
    assert "away for longer than cluster.head_timeout" in agent.finish(75).out
    assert agent.processes() == {}
    assert not [path for name in ("scripted.py", "total") for path in agent.work.rglob(name)]


def test_agents_are_seen_off_and_one_that_comes_afterwards_leaves(cluster, head):
    agents = [cluster.join("busy"), cluster.join("idle")]
    finish_untroubled(cluster)
    for agent in agents:
        assert [path.name for path in agent.work.iterdir()] == ["agent.lock"]
    assert "The run is finished." in cluster.start_agent("late").finish().out


def test_an_agent_that_has_nothing_to_drain_leaves_at_sigterm(cluster):
    cluster.define()
    waiting = cluster.start_agent("a")
    waiting.wait_to_say("Waiting for the join file")
    # It says so just before it starts to watch for signals, but they are held until then.
    waiting.signal(signal.SIGTERM)
    assert "Stopped waiting." in waiting.finish().out


def test_agents_wait_through_an_interruption(cluster):
    cluster.define(cue("wait", at=2), failure={"shutdown_grace": "0s"})
    head = cluster.start_head()
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    head.signal(signal.SIGINT)
    assert "--listen 127.0.0.1:0 --cpus 0" in head.finish(75).out
    agent.wait_to_say("Lost the head")
    cluster.open_gate()
    cluster.search.resume("--listen", "127.0.0.1:0", "--cpus", 0)
    assert "The run is finished." in agent.finish().out
    assert story(cluster.search.trial()) == [(0, "interrupted", False), (1, "completed", False)]


def test_an_agent_that_is_drained_without_its_head_says_what_that_cost(cluster):
    cluster.define(cue("wait", at=2), cluster={"node_timeout": "3s"})
    head = cluster.start_head()
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    head.kill()
    agent.signal(signal.SIGTERM)
    assert "1 process ended without a checkpoint" in agent.finish(75).out


def test_other_timeouts_on_a_resume_cost_no_trial(cluster, head):
    cluster.join("a")
    cluster.wait_for("waiting")
    head.kill()
    search = cluster.search
    assert f"resume {search.dir} --listen 127.0.0.1:0 --cpus 0" in search.perdure("status", search.dir).out
    cluster.start_head("--set", "cluster.head_timeout=2h", "--set", "failure.shutdown_grace=1m")
    finish_untroubled(cluster)


# Nodes that are no good


def test_a_node_where_the_program_cannot_start_is_set_aside_and_costs_no_failure(cluster):
    cluster.define(cue("wait", at=2, trial=0), num_samples=8, failure={"max_failures": 0})
    head = cluster.start_head()
    cluster.join("good")
    cluster.wait_for("waiting")
    cluster.join("bare", cpus=2, env={"PATH": "/nowhere"})
    head.wait_to_say("(on bare)", times=2)
    cluster.open_gate()
    assert "node bare is set aside" in cluster.finish().out
    assert [(trial["state"], trial["failures"]) for trial in cluster.search.trials()] == [
        ("completed", 0)
    ] * 8


def test_a_full_disk_on_an_agent_moves_its_trial_and_ends_nothing(cluster):
    body = """
        def save(directory):
            if os.environ.get("FULL"):
                os.write(os.open("/dev/full", os.O_WRONLY), b"weights")
        trial.report({"loss": 1}, save=save)
    """
    cluster.search.define(command=cluster.search.sdk_program(body))
    head = cluster.start_head()
    cluster.join("full", env={"FULL": "1"})
    head.wait_to_say("node full is set aside for a while, or until its agent is restarted: its disk is full")
    assert cluster.nodes()["full"]["state"] == "set_aside"
    cluster.join("roomy")
    cluster.finish()
    assert story(cluster.search.trial()) == [(0, "interrupted", False), (0, "completed", False)]


# Bad flags


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--cpus", "0"], "nothing to offer"),
        (["--memory", "lots"], "is not a size"),
        (["--name", "a b"], "cannot name a node"),
        (["--address", "localhost:7000"], "without a port"),
        (["--work-dir", "experiment.json"], "Choose another folder with --work-dir"),
        (["--no-wait"], "there is no join file"),
    ],
)
def test_bad_flags_of_an_agent_are_refused_before_any_wait(search, options, problem):
    search.define()
    assert problem in search.perdure("agent", "--join", "absent.json", *options, status=2).err


def test_bad_flags_of_a_head_are_refused_before_anything_is_made(search):
    search.define()
    assert "add --listen or --slurm" in search.run(cpus=0, status=2).err
    assert "is not HOST:PORT" in search.run("--listen", "7000", status=2).err
    with contextlib.closing(socket.create_server(("127.0.0.1", 0))) as taken:
        address = "{}:{}".format(*taken.getsockname())
        assert "Address already in use" in search.run("--listen", address, status=2).err
    assert not search.dir.exists()
