"""Drives a head and its agents, each a real `perdure` process with a folder of its own.

    def test_something(cluster):
        cluster.define(cue("wait", at=2))
        head = cluster.start_head()
        agent = cluster.join("a")
        cluster.wait_for("waiting")
        cluster.open_gate()
        head.finish()

Every process inherits the search's mark, so the search's clean-up ends whatever a test leaves.
"""

import json
import os
import re
import shutil
from pathlib import Path

from harness import SCRIPTED_TRIAL, Command
from processes import marked, signal_each, wait_until

# Beside the search's mark, this says under which agent or head a process runs.
NODE_MARK = "E2E_NODE"


class Node(Command):
    """A head or an agent. A `prefix`, such as `ip netns exec NAME`, must exec what follows it."""

    def __init__(self, name, arguments, folder, env, prefix):
        self.name = name
        self.folder = folder
        self._mark = str(folder)
        super().__init__(arguments, folder, {**env, NODE_MARK: self._mark}, prefix)

    def processes(self):
        """Itself, its keepers and its trials, and those of an earlier process in the same folder."""
        return marked(self._mark, NODE_MARK)

    def signal_all(self, number):
        """Does to the whole machine what `signal` does to the runtime alone."""
        signal_each(self.processes(), number)

    def wait_for_no_processes(self):
        wait_until(lambda: not self.processes(), f"every process of {self.name} is gone")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_memory(self):
        """The most bytes that were ever resident in any of its runtime's live processes, keepers included."""
        runtime = [pid for pid, name in self.processes().items() if name.startswith("perdure")]
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in runtime]
        return 1024 * max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses)

    @property
    def work(self):
        """An agent's --work-dir."""
        return self.folder / "work"


class Cluster:
    """Scripted trials take their cues from the search's folder and keep their diary there, on any node."""

    def __init__(self, search):
        self.search = search
        self.join_file = search.dir / "join.json"
        self.head = None
        self.agents = {}
        self.diary = search.diary
        self.open_gate = search.open_gate
        search.env["E2E_STAGE"] = str(search.folder)

    def define(self, *cues, **settings):
        """As `Search.define`. The scripted trial lies in the experiment's folder, so it has to travel."""
        shutil.copy(SCRIPTED_TRIAL, self.search.folder)
        self.search.define(*cues, **{"command": ["python3", SCRIPTED_TRIAL.name], **settings})

    def start_head(self, *options, listen="127.0.0.1:0", cpus=0, prefix=()):
        """Starts the run, or continues it from the experiment file. Returns once agents can call."""
        search = self.search
        arguments = ["run", search.file, "--dir", search.dir, "--listen", listen, "--cpus", cpus, *options]
        self.head = search.keep(Node("head", arguments, search.folder, search.env, prefix))
        self.head.wait_to_say("Listening for agents")
        return self.head

    def start_agent(self, name, *options, cpus=1, copy=True, join_file=None, prefix=(), env=None):
        """Returns at once. One that is started again under the same name has the same work directory."""
        folder = self.search.folder.parent / "agents" / name
        folder.mkdir(parents=True, exist_ok=True)
        arguments = ["agent", "--join", join_file or self.join_file, "--work-dir", folder / "work"]
        arguments += ["--cpus", cpus, *(["--copy"] if copy else []), *options]
        if "--name" not in options:
            arguments += ["--name", name]
        agent = Node(name, arguments, folder, {**self.search.env, **(env or {})}, prefix)
        self.agents[name] = self.search.keep(agent)
        return agent

    def join(self, name, *options, **settings):
        """As `start_agent`, but returns once the head has journalled its coming."""
        joined = f"node {name} joined"
        before = self.head.so_far().out.count(joined)
        agent = self.start_agent(name, *options, **settings)
        self.wait_until(lambda: self.head.so_far().out.count(joined) > before, f"{name} joins", agent)
        return agent

    def address(self):
        host, _, port = json.loads(self.join_file.read_text())["address"].rpartition(":")
        return host, int(port)

    def nodes(self):
        """What `status` says of each agent, by name."""
        return {node["name"]: node for node in self.search.status()["nodes"]}

    def wait_until(self, condition, what, *alive):
        """Fails, with what every node has printed, if it takes too long or one of `alive` ends first."""

        def check():
            ended = [node.name for node in alive if not node.running]
            value = condition()
            assert value or not ended, f"{ended} ended before {what}"
            return value

        try:
            return wait_until(check, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.transcript()}") from None

    def wait_for(self, kind, count=1):
        """Returns the diary's entries of this kind, once there are so many."""
        self.wait_until(lambda: len(self.diary(kind)) >= count, f"the diary has {count} of {kind!r}")
        return self.diary(kind)

    def wait_for_node(self, name, state):
        self.wait_until(lambda: self.nodes().get(name, {}).get("state") == state, f"{name} is {state}")

    def finish(self, status=0):
        """Waits for the end of the run, and for the agents that are still there to be seen off."""
        present = [agent for agent in self.agents.values() if agent.running]
        self.wait_until(lambda: not self.head.running, "the run ends")
        result = self.head.finish(status)
        for agent in present:
            assert "The run is finished." in agent.finish().out
        return result

    def transcript(self):
        nodes = [node for node in (self.head, *self.agents.values()) if node]
        return "\n".join(f"--- {node.name}\n{node.so_far().text}" for node in nodes)
