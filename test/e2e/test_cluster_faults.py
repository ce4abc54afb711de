"""Three agents, each in its own network namespace and directory, and what becomes of their trials when one
of them, or the head, fails. Without root, the agents are processes on loopback."""

import os
import shutil
import signal
from collections import Counter

import pytest
from harness import SCRIPTED_TRIAL, cue, story
from networks import Loopback, Namespaces
from processes import attempts_among

AGENTS = ("a", "b", "c")
EPOCHS = 4
# Long enough that a busy machine does not lose a healthy node.
IMPATIENT = {"node_timeout": "4s"}
UNDISTURBED = [(0, "completed", False)]
MOVED = [(0, "node_lost", False), (2, "completed", False)]


class Site:
    """A cluster on a network."""

    def __init__(self, cluster, network):
        self.cluster = cluster
        self.search = cluster.search
        self.network = network

    def start_head(self):
        return self.cluster.start_head(listen=self.network.listen, prefix=self.network.prefix("head"))

    def join(self, name):
        join_file = self.network.join_file(name, self.cluster.join_file)
        return self.cluster.join(name, prefix=self.network.prefix(name), join_file=join_file)

    def start(self):
        self.start_head()
        for name in AGENTS:
            self.join(name)

    def start_three_trials(self, **settings):
        """Returns once each agent has one, with two steps acknowledged and the third under way."""
        space = {"x": {"grid": [0, 1, 2]}, "epochs": EPOCHS}
        self.cluster.define(cue("wait", at=3, attempt=1), space=space, **settings)
        self.start()
        self.cluster.wait_for("waiting", 3)

    def stories(self):
        """By the node on which each trial began."""
        return {trial["attempts"][0]["node"]: story(trial) for trial in self.search.trials()}

    def check_that_nothing_was_lost(self):
        history = {(row["trial"], row["step"]): row["metrics"] for row in self.search.history()}
        for entry in self.cluster.diary("acknowledged"):
            assert history[entry["trial"], entry["step"]] == entry["metrics"]
        for trial in self.search.trials():
            total = sum(trial["params"]["x"] + 1 / step for step in range(1, EPOCHS + 1))
            assert (trial["state"], trial["step"], trial["failures"]) == ("completed", EPOCHS, 0)
            assert trial["metrics"]["total"] == pytest.approx(total)

    def finish(self):
        self.cluster.open_gate()
        self.cluster.finish()
        self.search.wait_for_no_processes()


@pytest.fixture
def site(request, cluster):
    why_not = Namespaces.why_not()
    kind = getattr(request, "param", Loopback if why_not else Namespaces)
    if kind is Namespaces and why_not:
        pytest.skip(why_not)
    network = kind()
    yield Site(cluster, network)
    network.close()


def trial_processes(agent):
    return attempts_among(agent.processes())


def wait_for_it_to_rejoin(site, name, stale):
    agent = site.cluster.agents[name]
    site.cluster.wait_for_node(name, "present")
    assert stale
    assert not stale & trial_processes(agent)
    assert "Ending 1 stale process" in agent.so_far().out


def test_a_killed_agent(site):
    site.start_three_trials(cluster=IMPATIENT)
    site.cluster.agents["b"].kill()
    site.cluster.agents["b"].wait_for_no_processes()
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == {"a": UNDISTURBED, "b": MOVED, "c": UNDISTURBED}
    assert site.cluster.nodes()["b"]["state"] == "lost"


def test_an_agent_that_is_started_again_is_not_waited_for(site):
    site.start_three_trials(cluster={"node_timeout": "1h"})
    site.cluster.agents["b"].kill()
    site.join("b")
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == {"a": UNDISTURBED, "b": MOVED, "c": UNDISTURBED}


def test_a_frozen_agent(site):
    site.start_three_trials(cluster=IMPATIENT)
    agent = site.cluster.agents["b"]
    stale = trial_processes(agent)
    agent.signal_all(signal.SIGSTOP)
    site.cluster.wait_for_node("b", "lost")
    agent.signal_all(signal.SIGCONT)
    wait_for_it_to_rejoin(site, "b", stale)
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == {"a": UNDISTURBED, "b": MOVED, "c": UNDISTURBED}


@pytest.mark.parametrize("site", [Namespaces, Loopback], indirect=True)
def test_a_partition_that_heals_after_its_trial_has_moved(site):
    """The stale attempt gets as far as reporting step 3, which its successor has also done by then."""
    site.start_three_trials(cluster=IMPATIENT)
    site.search.script(cue("wait again", at="end", attempt=2))
    stale = trial_processes(site.cluster.agents["b"])
    site.network.cut("b")
    site.cluster.open_gate()
    site.cluster.wait_for("waiting again")
    site.network.heal("b")
    wait_for_it_to_rejoin(site, "b", stale)
    site.search.open_gate("second gate")
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == {"a": UNDISTURBED, "b": MOVED, "c": UNDISTURBED}
    assert len(site.search.events("reported")) == 3 * EPOCHS


def test_a_partition_that_heals_within_the_grace_period_costs_nothing(site):
    site.start_three_trials(cluster={"node_timeout": "5m"})
    site.network.cut("b")
    site.cluster.open_gate()
    site.cluster.agents["b"].wait_to_say("Lost the head")
    site.network.heal("b")
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == dict.fromkeys(AGENTS, UNDISTURBED)


def test_a_killed_head(site):
    site.start_three_trials()
    site.cluster.head.kill()
    site.cluster.open_gate()
    for agent in site.cluster.agents.values():
        agent.wait_to_say("Lost the head")
    assert max(entry["step"] for entry in site.cluster.diary("acknowledged")) == 2
    site.start_head()
    site.finish()
    site.check_that_nothing_was_lost()
    assert site.stories() == dict.fromkeys(AGENTS, UNDISTURBED)
    assert len(site.cluster.diary("started")) == 3
    assert len(site.cluster.diary("acknowledged")) == 3 * EPOCHS


def test_a_drained_agent(site):
    site.start_three_trials()
    agent = site.cluster.agents["b"]
    os.kill(agent.process.pid, signal.SIGTERM)
    site.cluster.wait_until(lambda: site.search.events("attempt_recalled"), "its trial is recalled")
    site.cluster.open_gate()
    assert "Drained." in agent.finish().out
    site.finish()
    site.check_that_nothing_was_lost()
    saved_and_moved = [(0, "interrupted", False), (3, "completed", False)]
    assert site.stories() == {"a": UNDISTURBED, "b": saved_and_moved, "c": UNDISTURBED}
    assert site.cluster.nodes()["b"]["state"] == "left"


def test_a_gang_across_nodes_outlives_its_head_and_one_of_its_agents(site):
    cluster = site.cluster
    shutil.copy(SCRIPTED_TRIAL.with_name("ranked.py"), site.search.folder)
    cues = cue("meet", at="start"), cue("wait", at=3, attempt=1)
    cluster.define(*cues, command=["python3", "ranked.py"], resources={"num_workers": 3})
    site.start()
    cluster.wait_for("waiting", 3)
    cluster.head.kill()
    site.start_head()
    cluster.agents["c"].kill()
    site.join("c")
    cluster.wait_for("started", 6)
    site.finish()

    trial = site.search.trial()
    assert story(trial) == MOVED
    assert [sorted(rank["node"] for rank in each["ranks"]) for each in trial["attempts"]] == [
        list(AGENTS)
    ] * 2
    restored = {entry["rank"]: entry for entry in cluster.diary("started") if entry["attempt"] == 2}
    assert all(entry["shards"] == {"0": 1.5, "1": 201.5, "2": 401.5} for entry in restored.values())
    assert {rank: entry["env"]["GROUP_RANK"] for rank, entry in restored.items()} == {0: "0", 1: "1", 2: "2"}


@pytest.mark.parametrize("site", [Namespaces], indirect=True)
@pytest.mark.parametrize("cpus_of_the_head", [0, 1])
def test_a_gang_meets_on_the_network_that_its_other_nodes_are_on(site, cpus_of_the_head):
    """Rank 0 is on the head's machine, whose first interface leads nowhere."""
    cluster, on_head = site.cluster, site.network.prefix("head")
    shutil.copy(SCRIPTED_TRIAL.with_name("ranked.py"), site.search.folder)
    cluster.define(cue("meet", at="start"), command=["python3", "ranked.py"], resources={"num_workers": 2})
    site.network.add_dead_end("head")
    cluster.start_head(listen="0.0.0.0:0", cpus=cpus_of_the_head, prefix=on_head)
    assert cluster.address()[0] == "10.8.0.1"
    if cpus_of_the_head == 0:
        cluster.join("a", prefix=on_head)
    site.join("zz")
    site.finish()
    assert story(site.search.trial()) == UNDISTURBED
    assert {entry["env"]["MASTER_ADDR"] for entry in cluster.diary("started")} == {"10.9.0.1"}


KEEPS_ITS_OWN_CHECKPOINT = """
    import os, pathlib, sys, time
    saved, stage = pathlib.Path(sys.argv[1], "step"), pathlib.Path(os.environ["E2E_STAGE"])
    for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, 5):
        while step == 3 and not (stage / "gate").exists():
            time.sleep(0.005)
        saved.write_text(str(step))
        print(f"loss={step}", flush=True)
"""


@pytest.mark.parametrize(("returns", "losses"), [(True, [1, 2, 3, 4]), (False, [1, 2, 1, 2, 3, 4])])
def test_a_program_that_uses_its_trial_dir_waits_for_its_node(site, returns, losses):
    cluster = site.cluster
    command = [*site.search.program(KEEPS_ITS_OWN_CHECKPOINT), "{trial_dir}"]
    timeouts = {**IMPATIENT, "pinned_timeout": "1h" if returns else "1s"}
    cluster.define(command=command, parse={"loss": r"loss=(\d+)"}, cluster=timeouts)
    site.start()
    cluster.wait_until(lambda: len(site.search.history()) == 2, "two steps are reported")
    cluster.agents["a"].kill()
    cluster.open_gate()
    if returns:
        cluster.head.wait_to_say("waits for a, with its {trial_dir}")
        site.join("a")
    site.finish()

    trial = site.search.trial()
    assert story(trial) == [(0, "node_lost", False), (2 if returns else 0, "completed", False)]
    assert (Counter(attempt["node"] for attempt in trial["attempts"])["a"] == 2) == returns
    assert [event["metrics"]["loss"] for event in site.search.events("reported")] == losses
