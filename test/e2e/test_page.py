"""The page, served and as a report, in headless Chromium."""

import gpu_harness
import pytest
from fake_gpus import GiB
from harness import cue, curves
from page import Page, serve, start_chromium
from processes import wait_until

pytestmark = pytest.mark.heavy

MARKUP = '</script><img src=x onerror="window.struck=1"><!--'
CHARTS = {
    "#best-so-far": "accent",
    "#curves": "accent",
    "#parallel": "accent",
    "#scatter": "accent",
    "#timeline": "completed",
    "#memory": "dimmed",
}


@pytest.fixture(scope="module")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium):
    shown = Page(chromium)
    shown.complaints()
    yield shown
    complaints = shown.complaints()
    chromium.get("about:blank")
    assert [each for each in complaints if "ERR_CONNECTION" not in each] == []


def open_served(page, search):
    command, port = serve(search)
    page.open(f"http://127.0.0.1:{port}/")
    return command


def run_eight(search):
    """The loss follows x. Trial 5 fails."""
    space = {"x": {"grid": [3, 1, 4, 8, 5, 9, 2, 6]}, "epochs": 3}
    search.define(cue("raise", at=2, trial=5), space=space, failure={"max_failures": 0})
    search.run(cpus=2, status=1)


def test_it_loads_sorts_filters_brushes_and_opens_a_trial(page, search):
    run_eight(search)
    open_served(page, search)
    assert "1.3333lossTrial 1, completed at step 3" in page.texts("#best")[0]
    assert "RuntimeError: failing on cue" in page.texts("#failures")[0]
    assert "--errored" in page.texts("#counts code")[0]
    assert all(page.pixels(chart, colour) > 20 for chart, colour in CHARTS.items())
    assert page.pixels("#timeline", "failed") > 20
    assert all(request.startswith(page.driver.current_url) for request in page.requests())

    assert page.rows() == [1, 6, 0, 2, 4, 7, 3, 5]
    page.click('[data-column="trial"]')
    assert page.rows() == list(range(8))
    page.click('[data-column="trial"]')
    assert page.rows() == list(range(7, -1, -1))

    page.find("#filter").send_keys("x >= 5 epochs=3 completed")
    page.settle()
    assert page.rows() == [7, 4, 3]
    page.click("#clear")
    page.brush("x", 0.68, 0.99)
    assert (page.rows(), page.texts("#selected")) == ([6, 1, 0], ["3 of 8 trials"])
    assert page.pixels("#parallel", "dimmed") > 20
    page.click("#clear")

    page.click('[data-trial="5"] td:nth-child(2)')
    page.expect("#headline", "Trial 5 is errored at step 1")
    assert "Attempt 1 failed at step 1" in page.texts("#past")[0]
    assert "attempt 1 on stderr" in page.texts("#log")[0]
    assert not page.find("#table").is_displayed()
    page.driver.back()
    wait_until(page.find("#table").is_displayed, "the table is back")
    page.settle()
    page.point_inside("#timeline", "completed")
    page.expect("#tip", "attempt 1: completed")


def test_it_follows_a_live_run_and_says_when_it_cannot(page, search):
    search.define(cue("wait", at=2, trial=1), space={"x": {"grid": [3, 2, 1]}})
    command = search.start_until_waiting()
    server = open_served(page, search)
    assert (page.texts("#state"), page.rows()) == (["running"], [1, 0])
    assert page.pixels("#timeline", "running") > 0
    page.find("#filter").send_keys("x<3")
    search.open_gate()
    command.finish()
    page.expect("#state", "finished")
    page.settle()
    assert page.rows() == [2, 1]
    page.expect("#best", "Trial 2")
    server.process.terminate()
    server.finish()
    page.expect("#notice", "Not up to date")


def test_infinite_scores_sort_and_filter_as_numbers(page, search):
    search.define(space=curves("nan", "inf", "2", "-inf", "1"))
    search.run()
    open_served(page, search)
    assert page.rows() == [3, 4, 2, 1, 0]
    page.find("#filter").send_keys("loss>1")
    page.settle()
    assert page.rows() == [2, 1]


def test_both_themes_colour_the_charts_too(page, search):
    run_eight(search)
    open_served(page, search)
    backgrounds = set()
    for _ in range(2):
        page.click("#theme")
        backgrounds.add(page.find("body").value_of_css_property("background-color"))
        assert page.pixels("#curves", "accent") > 20
    assert len(backgrounds) == 2


@pytest.mark.parametrize("form", ["served", "report"])
def test_markup_stays_text(page, search, form):
    body = f"""
        print({MARKUP!r})
        trial.report({{"loss": 1, {MARKUP!r}: 2, "__proto__": 3}})
        raise ValueError({MARKUP!r})
    """
    space = {MARKUP: {"grid": [MARKUP, "plain"]}, "constructor": {"grid": [2**63 - 1]}}
    search.define(command=search.sdk_program(body), space=space, name="<i>run", failure={"max_failures": 0})
    search.run(status=1)
    if form == "served":
        open_served(page, search)
    else:
        search.perdure("report", search.dir)
        page.open((search.folder / "run.html").as_uri())
    assert page.texts("#name") == ["<i>run"]
    assert MARKUP in page.texts("#table th")
    assert "__proto__" in page.texts("#table th")
    assert MARKUP in page.texts("#table td")
    assert MARKUP in page.texts("#failures")[0]
    page.click('[data-trial="0"] a')
    page.expect("#log", MARKUP)
    assert str(2**63 - 1) in page.texts("#params")[0]
    assert page.js('return [window.struck, document.querySelectorAll("img, i").length]') == [None, 0]


def test_a_report_has_the_same_views_and_needs_nothing_else(page, search):
    run_eight(search)
    search.perdure("report", search.dir, "--out", "for you.html", "--no-logs")
    page.open((search.folder / "for you.html").as_uri())
    assert all(page.pixels(chart, colour) > 20 for chart, colour in CHARTS.items())
    page.brush("loss", 0.01, 0.2)
    assert page.rows() == [5]
    page.click('[data-trial="5"] a')
    page.expect("#log", "This report does not hold the log.")
    assert page.requests() == []


def test_gpus_have_their_lanes_and_their_leases(page, search, gpus):
    gpus.add(24 * GiB)
    gpus.add(24 * GiB)
    resources = {"gpus": 1, "gpu_memory": "14GiB"}
    gpu_harness.define(
        search, gpus, cue("wait", at="start"), space={"gib": {"grid": [4, 20]}}, resources=resources
    )
    command = search.start_until_waiting(trials=2, cpus=2)
    search.open_gate()
    command.finish(1)
    open_served(page, search)
    assert {"GPU 0", "GPU 1"} <= set(page.texts("#timeline text"))
    assert page.pixels("#timeline", "starved") > 20
    assert page.pixels("#memory", "running") > 20
    assert "12 GiB" in page.texts("#memory text")


def test_a_large_run_draws_only_what_can_be_seen(page, search):
    space = {"x": {"uniform": [0, 1]}, "kind": {"choice": ["a", "b"]}}
    search.define(command=["echo", "loss={x}"], parse={"loss": r"loss=(\S+)"}, space=space, num_samples=1100)
    search.run(cpus=4)
    open_served(page, search)
    assert len(page.rows()) < 50
    assert "a sample of the rest" in page.texts("#parallel-hint")[0]
    page.click('[data-column="trial"]')
    page.js('document.getElementById("table").scrollTop = 1e9')
    wait_until(lambda: page.rows()[-1] == 1099, "the last row is drawn")
    page.brush("kind", 0.1, 0.45)
    wanted = sum(trial["params"]["kind"] == "b" for trial in search.trials())
    assert page.texts("#selected") == [f"{wanted} of 1,100 trials"]


def test_a_run_with_nothing_to_show_says_so(page, search):
    search.define(command=["true"], metric=None, mode=None)
    search.run()
    open_served(page, search)
    assert "sets no metric" in page.texts("#best-so-far")[0]
    assert page.rows() == [0]
