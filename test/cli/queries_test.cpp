#include <fmt/format.h>

#include "cli/queries/commands.hpp"
#include "test/cli/run_on_disk.hpp"

namespace perdure::test {
namespace {

std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) values.push_back(parse(line));
  return values;
}

/// Each row as "step:v", with `v` from its metrics.
std::string curve_of(RunOnDisk& run, bool logs = false) {
  std::string curve;
  for (auto& row : json_lines(
           run.output(show_results, {.history = true, .logs = logs, .format = ResultsFormat::jsonl}))) {
    curve += fmt::format("{}:{} ", dump(row["step"]), text_of(row["metrics"]["v"]));
  }
  return curve;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(queries, RunOnDisk)

BOOST_AUTO_TEST_CASE(status_shows_a_live_run_and_then_a_dead_one) {
  begin(R"({"lr": 0.01})");
  report(0, R"({"loss": "NaN"})");
  save(0);
  fail(0, "boom", TrialState::pending);
  start(0);
  auto lock = RunLock::try_acquire(layout.lock());
  auto expected = parse(R"({"name": "demo", "state": "running", "metric": "loss", "mode": "min",
    "end_reason": null, "running_time": 0, "waiting": null, "gpus": [], "nodes": [],
    "trials": [{"id": 0, "state": "running", "params": {"lr": 0.01}, "step": 1, "metrics": {"loss": "NaN"},
      "score": "NaN", "failures": 1, "error": null, "stop": null, "checkpoints": [{"step": 1}],
      "attempts": [{"number": 1, "node": "n1", "from_step": 0, "outcome": "error", "charged": true,
                    "started_at": 1700000000.5, "ended_at": 1700000000.5,
                    "gpus": [], "ranks": [{"node": "n1", "gpus": []}], "gpu_peak": null, "host_peak": null},
                   {"number": 2, "node": "n1", "from_step": 1, "outcome": null, "charged": false,
                    "started_at": 1700000000.5, "ended_at": null,
                    "gpus": [], "ranks": [{"node": "n1", "gpus": []}], "gpu_peak": null, "host_peak": null}]}]})");
  expected["trials"][0]["checkpoints"][0]["path"] = (layout.checkpoints() / "0.1.1").string();
  auto live = parse(output(show_status, {.directory = relative(layout.root()), .json = true}));
  BOOST_TEST(live["running_time"].get<double>() > 86400);  // The story's events are years old.
  live["running_time"] = 0;
  BOOST_TEST(live == expected);
  BOOST_TEST(!contains(output(show_status), "perdure resume"));

  lock.reset();
  expected["state"] = "interrupted";
  expected["trials"][0]["state"] = "pending";
  expected["trials"][0]["attempts"][1]["outcome"] = "interrupted";
  expected["trials"][0]["attempts"][1]["ended_at"] = 1700000000.5;
  BOOST_TEST(parse(output(show_status, {.json = true})) == expected);
  BOOST_TEST(contains(output(show_status), fmt::format("  perdure resume '{}'\n", layout.root().string())));
}

BOOST_AUTO_TEST_CASE(status_says_what_a_run_waits_for_only_while_it_is_live) {
  fail(begin(), "boom", TrialState::pending);
  add(PlacementBlocked{.reason = "GPU 0 is full"});
  auto lock = RunLock::try_acquire(layout.lock());
  BOOST_TEST(contains(output(show_status), "\nNo trial can start for now: GPU 0 is full\n"));
  BOOST_TEST(parse(output(show_status, {.json = true}))["waiting"] == "GPU 0 is full");
  lock.reset();
  BOOST_TEST(!contains(output(show_status), "GPU 0 is full"));
  BOOST_TEST(parse(output(show_status, {.json = true}))["waiting"].is_null());
}

BOOST_AUTO_TEST_CASE(status_shows_leaders_and_failures) {
  run_trial(R"({"lr": 1})", {R"({"loss": 0.5})"});
  run_trial(R"({"lr": 2})", {R"({"loss": 0.25})"});
  fail(begin(), "boom");
  end();
  auto status = parse(output(show_status, {.json = true}));
  BOOST_TEST(status["state"] == "finished");
  BOOST_TEST(status["trials"][2]["error"] == "boom");
  BOOST_TEST(contains(output(show_status), R"(3 trials: 2 completed, 1 errored

Best trials:
trial  state      step  loss  parameters
1      completed  1     0.25  lr=2
0      completed  1     0.5   lr=1

Trial 2 failed: boom
)"));
}

BOOST_AUTO_TEST_CASE(a_wrong_directory_is_answered_with_the_right_one) {
  std::ofstream(root / "demo.yaml") << "command: train";
  const std::pair<std::filesystem::path, std::string_view> cases[] = {
      {root, "holds no run"},
      {root / "perdure-runs", "holds no run"},
      {root / "perdure-runs" / "my rnu", "does not exist"},
      {root / "demo.yaml", "is an experiment file"}};
  for (const auto& [directory, problem] : cases) {
    const auto message = refusal(show_status, {.directory = directory});
    BOOST_TEST(contains(message, problem));
    BOOST_TEST(contains(message, fmt::format("\n  '{}'", layout.root().string())));
  }
  create_directories(root / "new" / "journal");
  BOOST_TEST(contains(refusal(show_status, {.directory = root / "new"}), "holds no run yet"));
}

BOOST_AUTO_TEST_CASE(a_newer_format_asks_for_an_upgrade) {
  commit();
  store->write({{"format", "99"}}, false);
  BOOST_TEST(contains(refusal(show_status), "Upgrade Perdure"));
}

BOOST_AUTO_TEST_CASE(results_have_every_column_once) {
  run_trial(R"({"lr": 0.1, "net": {"act": "=A1"}})",
            {R"({"early": 1, "val": 0})", R"({"loss": -0.5, "lr": 0.05, "val": {"x": 1}})"});
  run_trial(R"({"lr": 0.2, "state": null})", {R"({"a.b": 1, "a": {"b": 2}, "step": "x,y"})"});
  BOOST_TEST(
      output(show_results, {.format = ResultsFormat::csv}) ==
      "trial,state,step,attempts,failures,params.lr,net.act,params.state,early,val.x,loss,metrics.lr,a."
      "b,a.b_,metrics.step\n"
      "0,completed,2,1,0,0.1,'=A1,,1,1,-0.5,0.05,,,\n"
      "1,completed,1,1,0,0.2,,null,,,,,1,2,\"x,y\"\n");
  BOOST_TEST(json_lines(output(show_results, {.format = ResultsFormat::jsonl})).at(0) ==
             parse(R"({"trial": 0, "state": "completed", "step": 2, "attempts": 1, "failures": 0,
               "params": {"lr": 0.1, "net": {"act": "=A1"}},
               "metrics": {"early": 1, "val": {"x": 1}, "loss": -0.5, "lr": 0.05}, "error": null})"));
}

BOOST_AUTO_TEST_CASE(history_rows_have_the_documented_shape) {
  run_trial("{}", {R"({"loss": 0.41})"});
  BOOST_TEST(output(show_results, {.history = true, .format = ResultsFormat::jsonl}) ==
             R"({"trial":0,"step":1,"attempt":1,"time":1700000000.5,"metrics":{"loss":0.41}})"
             "\n");
  BOOST_TEST(output(show_results, {.history = true, .logs = true, .format = ResultsFormat::csv}) ==
             "trial,step,attempt,time,kind,loss\n0,1,1,1700000000.5,report,0.41\n");
  BOOST_TEST(contains(output(show_results, {.history = true}), "\n0      1     1        2023-11-1"));
  BOOST_TEST(contains(refusal(show_results, {.logs = true}), "give --history too"));
}

BOOST_AUTO_TEST_CASE(history_follows_rollbacks_and_restarts) {
  begin();
  report(0, R"({"v": "a"})");
  log(0, R"({"v": "saved"})");
  save(0);
  log(0, R"({"v": "undone"})");
  report(0, R"({"v": "b"})");
  report(0, R"({"v": "c"})");
  BOOST_TEST(curve_of(*this, true) == "1:a 1:saved 1:undone 2:b 3:c ");
  fail(0, "boom", TrialState::pending);
  start(0);
  log(0, R"({"v": "redone"})");
  report(0, R"({"v": "B"})");
  BOOST_TEST(curve_of(*this) == "1:a 2:B 3:c ");
  fail(0, "boom");
  BOOST_TEST(curve_of(*this, true) == "1:a 1:saved 1:redone 2:B ");
  add(TrialReopened{.trial = 0, .from_scratch = true});
  BOOST_TEST(curve_of(*this, true) == "");
}

BOOST_AUTO_TEST_CASE(best_depends_on_the_scope) {
  BOOST_TEST(output(show_best, {.json = true}) == "null\n");
  BOOST_TEST(output(show_best, {.scope = BestScope::all}) == "No best trial: no trial has made a report.\n");
  run_trial("{}", {R"({"loss": 0.1})", R"({"loss": "NaN"})"});
  run_trial("{}", {R"({"loss": 0.2})", R"({"loss": 0.2})", R"({"loss": 0.3})", "{}"});
  run_trial("{}", {R"({"loss": 0.3})"});

  auto last = parse(output(show_best, {.json = true}));
  BOOST_TEST(last["id"] == 1);
  BOOST_TEST(last["best_checkpoint"] ==
             (Json{{"step", 2}, {"path", layout.checkpoint({1, 1, 3}).string()}, {"score", 0.2}}));
  auto all = parse(output(show_best, {.scope = BestScope::all, .json = true}));
  BOOST_TEST(all["id"] == 0);
  BOOST_TEST(all["best_report"]["score"] == 0.1);
}

BOOST_AUTO_TEST_CASE(best_follows_the_mode_and_takes_the_latest_unscored_checkpoint) {
  add(SessionStarted{.definition = {.settings = {.metric = "acc", .mode = Mode::max}}});
  run_trial("{}", {R"({"acc": 0.5})"});
  run_trial("{}", {R"({"acc": 0.9})", R"({"acc": 0.8})"});
  auto best = parse(output(show_best, {.json = true}));
  BOOST_TEST(best["id"] == 1);
  BOOST_TEST(best["best_checkpoint"]["step"] == 2);
  BOOST_TEST(best["best_checkpoint"].at("score").is_null());
  report(begin(), R"({"acc": 1})");
  BOOST_TEST(parse(output(show_best, {.json = true})).at("best_checkpoint").is_null());
}

BOOST_AUTO_TEST_CASE(events_are_flat_lines) {
  report(begin(), R"({"loss": "Infinity"})");
  add(AttemptEnded{.attempt = 1, .outcome = Outcome::host_oom, .backoff = std::chrono::milliseconds(500)});
  auto lines = json_lines(output(show_events));
  BOOST_TEST_REQUIRE(lines.size() == 5U);
  BOOST_TEST(lines[0]["definition"]["settings"]["scheduler"] == parse(R"({"type": "fifo"})"));
  BOOST_TEST(lines[3]["score"] == "Infinity");
  BOOST_TEST(lines[4] == parse(R"({"number": 5, "time": 1700000000.5, "type": "attempt_ended", "trial": 0,
    "attempt": 1, "outcome": "host_oom", "charged": false, "setback": false, "detail": "", "state": "pending",
    "stop": null, "backoff": 0.5,
    "memory": {"host": {"peak": 0, "ceiling": 0}, "gpu": {"peak": 0, "ceiling": 0}},
    "need": null, "device_setback": false})"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
