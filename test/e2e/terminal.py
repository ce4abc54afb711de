"""Runs `perdure` in a real pseudo-terminal, and shows what a terminal would."""

import fcntl
import os
import select
import struct
import subprocess
import termios

import pyte
from harness import BIN
from processes import PATIENCE, wait_until


class Terminal:
    def __init__(self, search, *arguments, columns=100, rows=40, **variables):
        self.written = b""
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.ByteStream(self.screen)
        self._ours, theirs = os.openpty()
        self.resize(columns, rows)
        env = {name: value for name, value in search.env.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BIN / "perdure", *map(str, arguments)],
            cwd=search.folder,
            env={**env, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **variables},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        search.keep(self)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    @property
    def lines_scrolled_away(self):
        return len(self.screen.history.top)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def read(self):
        """False once the terminal has been closed."""
        while select.select([self._ours], [], [], 0.02)[0]:
            try:
                data = os.read(self._ours, 1 << 16)
            except OSError:
                return False
            self.written += data
            self._stream.feed(data)
        return True

    def expect(self, *words):
        def are_shown():
            is_open = self.read()
            found = all(each in self.text for each in words)
            assert found or is_open, f"it ended without showing {words}:\n{self.text}"
            return found

        try:
            wait_until(are_shown, f"it shows {words}")
        except AssertionError:
            print(self.text)
            raise

    def finish(self, status=0):
        wait_until(lambda: not self.read(), "the terminal is closed")
        os.close(self._ours)
        assert self.process.wait(PATIENCE) == status, self.text
