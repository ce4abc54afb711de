#include "cli/simulate/forecast.hpp"

#include <algorithm>
#include <perdure/lineage.hpp>
#include <perdure/simulation.hpp>

#include "cli/simulate/end_watch.hpp"
#include "cli/simulate/occupancy.hpp"
#include "cli/views/failures.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

/// Whether a user would resume the run as it is.
bool calls_for_a_resume(const SessionEnd& end) {
  return !end.reason || end.reason == EndReason::interrupted || end.reason == EndReason::disk_full ||
         end.reason == EndReason::no_device;
}

void add_occupancy(Forecast& forecast, const WorkLedger& ledger) {
  Occupancy cluster;
  std::map<std::string, Occupancy> cards;
  for (const auto& [trial, checkpoints] : forecast.state.trials) {
    for (const auto& attempt : trial.attempts) {
      if (attempt.ranks.empty()) continue;
      const auto end = ledger.end_of(trial.id, attempt);
      cluster.add(attempt.started_at, end);
      for (const auto& rank : attempt.ranks) {
        for (const auto& gpu : rank.gpus) cards[gpu.uuid].add(attempt.started_at, end);
      }
    }
  }
  forecast.most_at_once = cluster.sum_up().most_at_once;
  for (const auto& [uuid, card] : cards) {
    const auto [held, most_at_once] = card.sum_up();
    forecast.card_seconds += seconds_of(held);
    forecast.most_on_a_card = std::max(forecast.most_on_a_card, most_at_once);
  }
}

class Forecaster {
 public:
  explicit Forecaster(const Assumptions& assumed)
      : assumed_(assumed),
        trials_(assumed.model, assumed.settings, assumed.seed),
        simulation_(assumed.seed),
        run_(
            simulation_,
            {.settings = assumed.settings, .trial = [this](const TrialStep& at) { return trials_.step(at); }},
            machines_for(assumed.cluster, assumed.model, assumed.settings, assumed.faults), assumed.faults) {
    run_.subscribe([this](const Event& event) {
      ledger_.observe(event);
      watch_.observe(event);
    });
    run_.subscribe_to_end([this](const SessionEnd& end) { on_end(end); });
  }

  Forecast play() {
    run_.start();
    bool stalled = false;
    while (!over_ && !stalled && run_.violations().empty()) {
      if (watch_.problem()) throw InputError("the simulated search does not finish: " + *watch_.problem());
      stalled = !simulation_.step();
      watch_.count_step(simulation_.now().time_since_epoch());
    }
    ledger_.end_session(simulation_.now());
    auto forecast = sum_up();
    if (stalled) forecast.violations.emplace_back("the run has stalled: nothing is left to happen");
    return forecast;
  }

 private:
  void on_end(const SessionEnd& end) {
    ledger_.end_session(simulation_.now());
    over_ = !calls_for_a_resume(end);
    if (over_) return;
    ++resumes_;
    simulation_.after(assumed_.model.restart_time, [this] { run_.start(); });
  }

  [[nodiscard]] Forecast sum_up() const {
    Forecast forecast{.state = run_.state(),
                      .makespan = simulation_.now().time_since_epoch(),
                      .resumes = resumes_,
                      .faults = run_.faults(),
                      .violations = run_.violations()};
    for (const auto& [trial, checkpoints] : forecast.state.trials) {
      const auto work = ledger_.work_of(trial);
      forecast.running_seconds += seconds_of(work.running);
      forecast.lost_seconds += seconds_of(work.lost);
      forecast.pauses += static_cast<std::uint64_t>(
          std::ranges::count(trial.attempts, Outcome::paused, &AttemptRecord::outcome));
      forecast.clonings += trial.clonings.size();
      add_memory(forecast, trial);
    }
    add_occupancy(forecast, ledger_);
    return forecast;
  }

  void add_memory(Forecast& forecast, const TrialRecord& trial) const {
    const double latest = trials_.memory(trial.id, trial.params);
    forecast.largest_memory = std::max(forecast.largest_memory, latest);
    if (latest > assumed_.memory_limit() ||
        (has_failed(trial.state) && ran_out_of_memory(trial.attempts.back().outcome)))
      ++forecast.trials_out_of_memory;
    for (const auto& attempt : trial.attempts) {
      const double memory = trials_.memory(trial.id, params_of(trial, attempt.number));
      forecast.largest_memory = std::max(forecast.largest_memory, memory);
      const bool too_large = memory > assumed_.memory_limit();
      if (ran_out_of_memory(attempt.outcome)) ++forecast.attempts_out_of_memory;
      // It never held its peak.
      if (too_large || (ran_out_of_memory(attempt.outcome) && attempt.step == attempt.from_step)) continue;
      const auto& each = assumed_.settings.resources;
      const double in_all = memory * std::max(each.gpus, 1U) * each.num_workers;
      forecast.byte_seconds += in_all * seconds_of(ledger_.end_of(trial.id, attempt) - attempt.started_at);
    }
  }

  const Assumptions& assumed_;
  ModelledTrials trials_;
  WorkLedger ledger_;
  EndWatch watch_;
  std::uint64_t resumes_ = 0;
  bool over_ = false;
  Simulation simulation_;
  SimulatedRun run_;
};

}  // namespace

Forecast forecast_search(const Assumptions& assumed) {
  if (assumed.settings.num_samples < 0 && !assumed.settings.stop.time_budget) {
    throw InputError(
        "with `num_samples: -1` and no `stop.time_budget`, the search has no sure end. Give it one, as in "
        "--set num_samples=100 or --set stop.time_budget=8h.");
  }
  return Forecaster(assumed).play();
}

}  // namespace perdure
