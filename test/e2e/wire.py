"""What stands in for the network, or for a peer that misbehaves, on the loopback interface."""

import contextlib
import json
import select
import socket
import ssl
import threading
from pathlib import Path

from processes import PATIENCE


def listening_ports(pid):
    """The TCP ports on which the process listens."""
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            own.add(str(descriptor.readlink()))
    tables = [Path(f"/proc/{pid}/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return [int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def tls_context(protocol, folder=None, credentials=None):
    """Trusts anyone, and shows the credentials if there are any."""
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if credentials:
        (folder / "shown.pem").write_text(credentials["certificate"] + credentials["key"])
        context.load_cert_chain(folder / "shown.pem")
    return context


def connect(address):
    return socket.create_connection(address, PATIENCE)


def read_until_dropped(connection):
    heard = b""
    with connection, contextlib.suppress(ConnectionError, ssl.SSLError):
        while more := connection.recv(4096):
            heard += more
    return heard


def edited_join_file(original, path, **changes):
    """A change to None removes the key."""
    content = {**json.loads(original.read_text()), "other_addresses": [], **changes}
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))
    return path


class Relay:
    """Carries connections to `target`. While `flowing` is clear, all that is sent waits in silence."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._caller = None
        self.address = "{}:{}".format(*self._listener.getsockname())
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def hang_up(self):
        """Ends the latest connection."""
        self._caller.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.flowing.set()
        self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with self._listener, contextlib.suppress(OSError):
            while True:
                self._caller, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[self._caller], daemon=True).start()

    def _carry(self, caller):
        self.flowing.wait()
        with caller, contextlib.suppress(OSError), connect(self._target) as callee:
            other_end = {caller: callee, callee: caller}
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    self.flowing.wait()
                    if not (heard := end.recv(1 << 16)):
                        return
                    other_end[end].sendall(heard)
