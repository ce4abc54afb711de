"""Two networks for a head and its agents. Either can cut an agent off in silence, as a broken switch does."""

import json
import os
import shutil
import subprocess

from processes import wait_until
from wire import Relay


class Namespaces:
    """Each node has a network namespace of its own, joined by a bridge in yet another.

    None has a name: each lasts as long as a process that reads a pipe, so even a killed test leaves nothing.
    """

    listen = "10.9.0.1:0"

    @staticmethod
    def why_not():
        if os.geteuid() != 0:
            return "network namespaces need root"
        if not all(map(shutil.which, ("ip", "nsenter", "unshare"))):
            return "network namespaces need iproute2 and util-linux"
        tried = subprocess.run(
            ["unshare", "--net", "ip", "link", "add", "name", "probe", "type", "bridge"], check=False
        )
        return "this kernel or container allows no network namespace" if tried.returncode else None

    def __init__(self):
        self._holders = {}
        self._hold("switch")
        self._ip("switch", "link add bridge0 up type bridge")
        self.prefix("head")

    def prefix(self, name):
        if name not in self._holders:
            self._hold(name)
            pid = self._holders[name].pid
            # The kernel heeds a peer's index only if the link has one too.
            link = f"to-{name} index {100 + len(self._holders)} master bridge0 up"
            self._ip("switch", f"link add {link} type veth peer name eth0 index 90 netns {pid}")
            address = f"address add 10.9.0.{len(self._holders) - 1}/24 dev eth0"
            self._ip(name, address, "link set eth0 up", "link set lo up")
        return self._entry(name)

    def join_file(self, name, original):
        return original

    def add_dead_end(self, name):
        """Gives the node an interface that is listed before its way to the others."""
        link = "link add name side index 50 up type veth peer name end index 51"
        self._ip(name, link, "link set end up", "address add 10.8.0.1/24 dev side")
        show = [*self._entry(name), "ip", "link", "show", "side"]
        wait_until(lambda: b"state UP" in subprocess.check_output(show), "the kernel has seen the carrier")

    def cut(self, name):
        self._ip("switch", f"link set to-{name} nomaster")

    def heal(self, name):
        self._ip("switch", f"link set to-{name} master bridge0")

    def close(self):
        for holder in self._holders.values():
            holder.communicate()

    def _hold(self, name):
        command = ["unshare", "--net", "sh", "-c", "echo; read -r never"]
        self._holders[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holders[name].stdout.readline()

    def _entry(self, name):
        return ["nsenter", f"--net=/proc/{self._holders[name].pid}/ns/net"]

    def _ip(self, name, *commands):
        subprocess.run(
            [*self._entry(name), "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True
        )


class Loopback:
    """Each agent reaches the head through a relay of its own."""

    listen = "127.0.0.1:0"

    def __init__(self):
        self._relays = {}

    def prefix(self, name):
        return []

    def join_file(self, name, original):
        join = json.loads(original.read_text())
        if name not in self._relays:
            self._relays[name] = Relay(("127.0.0.1", int(join["address"].rpartition(":")[2])))
        copy = original.parents[2] / f"join-{name}.json"
        copy.touch(0o600)
        copy.write_text(json.dumps({**join, "address": self._relays[name].address}))
        return copy

    def cut(self, name):
        self._relays[name].flowing.clear()

    def heal(self, name):
        self._relays[name].flowing.set()

    def close(self):
        for relay in self._relays.values():
            relay.close()
