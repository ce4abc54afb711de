"""The library never prints, exits or changes the process, and has no mutable globals: so say its symbols."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERDURE_BUILD_DIR", CHECKOUT / "build"))
FOLDERS = ["messages", "policy", "search", "storage", "host", "experiment_file", "actors", "runtime", "sim"]

FORBIDDEN = re.compile(
    r"""(__)?(
        signal|sysv_signal|sigaction|sigprocmask|raise|alarm
      | exit|_exit|_Exit|quick_exit|std::set_terminate.*
      | stdout|stderr|v?printf(_chk)?|puts|putchar|perror|std::w?c(out|err|log)|fmt::\w+::vprint.*|caf::aout.*
      | setenv|putenv|unsetenv|chdir|umask|setlocale|std::locale::global.*|s?rand
    )""",
    re.VERBOSE,
)
WRITABLE_SECTION = re.compile(r"\.t?(bss|data)(?!\.rel\.ro)")
# Made by the compiler, or by the headers of other libraries.
NOT_OURS = re.compile(r"guard variable|DW\.ref\.|\.L|(std|caf|fmt|nlohmann|boost|capnp|kj|re2|Eigen)::")


def symbols(library):
    """Pairs of a name and its section."""
    table = subprocess.check_output(["nm", "--demangle", "--format=sysv", library], text=True)
    rows = (line.rsplit("|", 6) for line in table.splitlines() if line.count("|") >= 6)
    return [(row[0].strip(), row[6].strip()) for row in rows]


def offences(library, source):
    """A constant that is built at its first use is writable too, so the source has to tell those apart."""
    constants = set(re.findall(r"\bstatic const [^;(={]*?(\w+)\s*[({=]", source))
    found = set()
    for name, section in symbols(library):
        if section == "*UND*" and FORBIDDEN.fullmatch(name):
            found.add(name)
        variable = name.rpartition("::")[2].partition("[")[0]
        if WRITABLE_SECTION.match(section) and not NOT_OURS.match(name) and variable not in constants:
            found.add(name)
    return found


@pytest.mark.release_only("a sanitizer adds symbols of its own")
@pytest.mark.parametrize("folder", FOLDERS)
def test_a_library_leaves_the_process_alone(folder):
    libraries = list((BUILD / folder).glob("libperdure_*.a"))
    assert libraries, f"{folder} is not built; run scripts/test"
    source = "".join(path.read_text() for path in (CHECKOUT / folder).glob("*.[ch]pp"))
    for library in libraries:
        assert offences(library, source) == set()


def test_an_offender_is_caught(tmp_path):
    source = """
        #include <csignal>
        #include <cstdio>
        #include <cstdlib>
        int global = 1;
        thread_local int per_thread;
        int misbehave(int n) {
          static int calls;
          static const int first = n;
          std::signal(SIGINT, SIG_IGN);
          std::fprintf(stderr, "%d", ++calls);
          std::exit(first);
        }"""
    offender = tmp_path / "offender.o"
    subprocess.run(
        ["c++", "-O2", "-c", "-x", "c++", "-", "-o", offender], input=source, text=True, check=True
    )
    expected = {"global", "per_thread", "misbehave(int)::calls", "signal", "stderr", "exit"}
    assert offences(offender, source) == expected
