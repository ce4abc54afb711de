"""A real file system of a few MiB, in a mount namespace that only one search's commands enter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MiB = 2**20


class SmallDisk:
    def __init__(self, search, size):
        self._quota = None
        place = search.folder / "disk"
        place.mkdir()
        as_user = os.geteuid() != 0
        mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--mount", *["--map-root-user"] * as_user, "sh", "-c", mount, place],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._holder.stdout.readline():
            self.close()
            pytest.skip("this user may not make a mount namespace")
        entry = ["--user", "--preserve-credentials"] * as_user
        search.prefix = (
            "nsenter",
            f"--target={self._holder.pid}",
            "--mount",
            *entry,
            f"--wd={search.folder}",
        )
        search.dir = place / "run"
        self.seen_from_here = Path(f"/proc/{self._holder.pid}/root") / place.relative_to("/")
        self._filler = self.seen_from_here / "filler"

    def turn_into_a_quota(self, search):
        backing, place = search.dir.parent, search.folder / "quota"
        place.mkdir()
        program = Path(__file__).with_name("quota_fs.py")
        self._quota = subprocess.Popen(
            [*search.prefix, sys.executable, program, backing, place], stdout=subprocess.PIPE
        )
        if not self._quota.stdout.readline():
            pytest.skip("this user may not mount a FUSE file system")
        search.dir = place / "run"

    def fill(self, leaving=0):
        with open(self._filler, "ab", buffering=0) as filler:
            with pytest.raises(OSError, match="No space"):  # noqa: PT012
                while True:
                    filler.write(bytes(MiB))
            filler.truncate(filler.tell() - leaving)

    def make_room(self):
        self._filler.unlink()

    def close(self):
        if self._quota:
            self._quota.kill()
            self._quota.communicate()
        self._holder.communicate()
