"""Runs the program in its arguments, and kills rank 1 of the very first attempt after its second save."""

import json
import os
import signal
import socket
import subprocess
import sys

program = sys.argv[1:]
if [os.environ[name] for name in ("PERDURE_TRIAL_ID", "PERDURE_ATTEMPT", "RANK")] != ["0", "1", "1"]:
    os.execvp(program[0], program)

runtime = socket.socket(fileno=int(os.environ["PERDURE_FD"]))
ours, theirs = socket.socketpair()
env = {**os.environ, "PERDURE_FD": str(theirs.fileno())}
victim = subprocess.Popen(program, env=env, pass_fds=[theirs.fileno()])
theirs.close()

replies = runtime.makefile("rb")
ours.sendall(replies.readline())
saves = 0
for line in ours.makefile("rb"):
    runtime.sendall(line)
    kind = json.loads(line)["type"]
    if kind in ("report", "saved"):
        ours.sendall(replies.readline())
    saves += kind == "saved"
    if saves == 2:
        victim.kill()
        os.kill(os.getpid(), signal.SIGKILL)
sys.exit(victim.wait())
