"""What `perdure ui` answers, and to whom; and where `perdure report` writes."""

import http.client
import shutil
import socket

import pytest
from harness import column, cue, strict_json
from page import serve
from processes import wait_until


def ask(port, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def ask_json(port, path):
    status, text = ask(port, path)
    assert status == 200, text
    return strict_json(text)


@pytest.mark.sanitized
def test_it_only_reads_and_only_for_this_machine(search):
    search.define()
    search.run()
    command, port = serve(search)
    for host in ["localhost", "LOCALHOST:8080", f"127.0.0.1:{port}", "[::1]:1"]:
        assert ask(port, "/run.json", Host=host)[0] == 200
    for host in [
        "example.org",
        f"localhost.example.org:{port}",
        "127.0.0.1.example.org",
        "localhost:1@a",
        "",
    ]:
        assert [ask(port, path, Host=host)[0] for path in ("/", "/run.json")] == [403, 403]
    assert ask(port, "/run.json", "POST")[0] == 405
    assert ask(port, "/", Range="bytes=99999999-")[0] in (405, 416)
    for path in ["/trials/1.json", f"/trials/{'9' * 30}.json", "/../lock", "/journal/CURRENT"]:
        assert ask(port, path)[0] == 404
    assert ask_json(port, "/curves.json?metric=%ff&since=x")["curves"] == [[0, []]]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))
    assert "--port 0" in search.perdure("ui", search.dir, "--port", port, status=2).err
    command.process.terminate()
    command.finish()


def test_it_sends_what_has_changed_and_starts_over_for_another_run(search):
    search.define(cue("wait", at=2, trial=1), num_samples=2)
    command = search.start_until_waiting()
    _, port = serve(search)
    first = ask_json(port, "/run.json")
    since = f"?epoch={first['epoch']}&since={first['revision']}"
    search.open_gate()
    command.finish()
    wait_until(lambda: ask_json(port, "/run.json")["state"] == "finished", "it sees the end")
    assert column(ask_json(port, "/run.json" + since)["trials"], "id") == [1]
    assert ask_json(port, f"/curves.json{since}&metric=total")["curves"] == [
        [1, [[1, 1], [2, 1.5], [3, 1.5 + 1 / 3]]]
    ]
    shutil.rmtree(search.dir)
    wait_until(lambda: ask(port, "/run.json")[0] == 503, "it misses the run")
    search.run("--set", "num_samples=3")
    assert column(ask_json(port, "/run.json" + since)["trials"], "id") == [0, 1, 2]


def test_a_long_log_is_cut_and_shown_as_a_terminal_left_it(search):
    body = r"""
        print("early\n" + "filler\n" * 100_000 + "10%\r100%\n\x1b[31mred\x1b[0m \x07")
        trial.report({"loss": 1})
    """
    search.define(command=search.sdk_program(body))
    search.run()
    log = ask_json(serve(search)[1], "/trials/0.json")["log"]
    assert log.startswith("[earlier output is left out; `perdure logs` has it]\nfiller\n")
    assert log.endswith("filler\n100%\nred \\x07\n")


def test_a_report_replaces_only_a_report(search):
    search.define()
    search.run()
    report = search.folder / "run.html"
    search.perdure("report", search.dir)
    assert "attempt 1 on stdout" in report.read_text()
    search.perdure("report", search.dir, "--no-logs")
    assert "attempt 1 on stdout" not in report.read_text()
    assert "is not a report" in search.perdure("report", search.dir, "--out", search.file, status=2).err
    assert "No such file" in search.perdure("report", search.dir, "--out", "no/where.html", status=2).err
    assert search.file.read_text().startswith("{")
