#include "sim/campaign.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "messages/scheduling.hpp"
#include "sim/dice.hpp"
#include "sim/scenario.hpp"
#include "sim/steersman.hpp"

namespace perdure::sim {
namespace {

/// Far above what a healthy run needs once faults have stopped.
constexpr std::uint64_t steps_to_finish = 200'000;

/// Plays a scenario, and the part of the user: who resumes after every mishap, and now and then changes their
/// mind.
class Player {
 public:
  Player(std::uint64_t seed, const std::function<void(const std::string&)>& trace)
      : scenario_(draw_scenario(seed)),
        dice_(seed, 0, "player"),
        simulation_(seed),
        run_(simulation_, scenario_.experiment, scenario_.cluster, scenario_.plan) {
    if (trace) run_.subscribe_to_trace(trace);
    run_.subscribe([this](const Event& event) {
      if (const auto* created = std::get_if<TrialCreated>(&event.body)) note_creation(*created);
      if (std::holds_alternative<SessionStarted>(event.body)) tickets_may_skip_ = true;
      latest_event_at_ = event.time;
      if (const auto* blocked = std::get_if<PlacementBlocked>(&event.body)) mend_if_stuck(*blocked);
    });
    run_.subscribe_to_end([this](const SessionEnd& end) { on_end(end); });
    if (scenario_.is_steered) steersman_.emplace(seed, run_);
    if (scenario_.has_rival) start_rival();
  }

  /// The first thing that went wrong.
  std::optional<std::string> play() {
    begin_session({});
    for (std::uint64_t step = 0; !(finished_ && rival_finished_) && !find_problem(); ++step) {
      if (step == scenario_.faulty_steps) calm_down();
      if (!calm_) make_trouble();
      if (step >
          scenario_.faulty_steps + steps_to_finish * scenario_.experiment.settings.resources.num_workers)
        return "the run never finishes, though faults have stopped";
      if (simulation_.step()) continue;
      if (calm_) return "the run has stalled: nothing is left to happen";
      calm_down();
    }
    return find_problem();
  }

  [[nodiscard]] const SimulatedRun& run() const { return run_; }
  [[nodiscard]] std::uint64_t trials() const { return trials_; }

 private:
  [[nodiscard]] std::optional<std::string> find_problem() const {
    if (!run_.violations().empty()) return run_.violations().front();
    if (rival_ && !rival_->violations().empty())
      return "in the other search, " + rival_->violations().front();
    return steersman_ && steersman_->problem() ? steersman_->problem() : problem_;
  }

  void start_rival() {
    auto experiment = scenario_.experiment;
    experiment.keep_open = false;
    experiment.settings.num_samples = 4;
    experiment.settings.scheduler = Fifo{};
    experiment.settings.failure.fail_fast = false;
    experiment.settings.failure.max_startup_failures = -1;
    experiment.settings.checkpoints.disk_budget.reset();  // Nobody would raise it.
    rival_.emplace(simulation_, std::move(experiment), scenario_.cluster);
    rival_finished_ = false;
    const auto start_soon = [this] {
      simulation_.after(std::chrono::seconds(dice_.one_of({0, 3, 20})), [this] { rival_->start(); });
    };
    rival_->subscribe_to_end([this, start_soon](const SessionEnd& end) {
      rival_finished_ = end.reason && is_final(*end.reason);
      if (!rival_finished_) start_soon();
    });
    start_soon();
  }

  void make_trouble() {
    const auto& faults = scenario_.sudden_faults;
    if (scenario_.experiment.keep_open && dice_.chance(0.002)) add_trial();
    if (steersman_) steersman_->maybe_give_order();
    if (faults.empty() || !dice_.chance(burst_left_ > 0 ? 0.1 : scenario_.sudden_rate)) return;
    if (burst_left_ > 0) {
      --burst_left_;
    } else if (scenario_.bursts) {
      burst_left_ = dice_.one_of<std::uint64_t>({0, 0, 2, 10});
    }
    const auto fault = faults[dice_.up_to(faults.size() - 1)];
    run_.inject(fault);
    if (fault == Fault::interrupt && dice_.chance(0.3)) run_.interrupt(/*at_once=*/true);
  }

  void calm_down() {
    calm_ = true;
    run_.stop_faults();
    run_.close();
  }

  /// A cluster waits for another node when the head's own GPU has broken. Its user reads that, and restarts.
  void mend_if_stuck(const PlacementBlocked& blocked) {
    if (scenario_.cluster.agents == 0 || blocked.reason.find("quarantined") == std::string::npos) return;
    simulation_.after(std::chrono::minutes(2), [this, since = latest_event_at_] {
      if (latest_event_at_ == since) run_.interrupt();
    });
  }

  void add_trial() {
    if (run_.add_trial({{"x", dice_.unit()}, {"ticket", added_}})) ++added_;
  }

  void note_creation(const TrialCreated& created) {
    ++trials_;
    if (!created.added) return;
    const auto ticket = created.params.at("ticket").get<std::uint64_t>();
    const auto expected = std::exchange(next_ticket_, ticket + 1);
    if (std::exchange(tickets_may_skip_, false) ? ticket < expected : ticket != expected)
      problem_ = fmt::format("added trial {} was lost, or created twice", ticket);
  }

  void begin_session(const Resume& resume) {
    calm_from_the_start_ = calm_;
    run_.start(resume);
  }

  void on_end(const SessionEnd& end) {
    if (calm_from_the_start_ && !end.problem.empty())
      problem_ = "with no fault, the session failed: " + end.problem;
    auto& settings = scenario_.experiment.settings;
    if (end.reason && is_final(*end.reason)) {
      finished_ = std::exchange(has_grown_, true) || dice_.chance(0.75);
      if (finished_) return;
      settings.num_samples += 2;
      if (auto* asha = std::get_if<Asha>(&settings.scheduler)) ++asha->max_t;
      if (settings.stop.plateau) ++settings.stop.plateau->patience;
    }
    if (end.reason == EndReason::cannot_save || (needs_checkpoints(settings) && dice_.chance(0.02)))
      settings.scheduler = Fifo{};
    if (end.reason == EndReason::startup_failures) settings.failure.max_startup_failures = -1;
    if (auto& budget = settings.checkpoints.disk_budget; budget && end.reason == EndReason::disk_budget)
      *budget *= 2;
    if (end.reason == EndReason::fail_fast) settings.failure.fail_fast = false;
    run_.change_settings(settings);

    using enum Resume::Errored;
    const Resume resume{.errored = dice_.one_of({leave, leave, leave, leave, retry, restart}),
                        .skip_unfinished = dice_.chance(0.03)};
    simulation_.after(std::chrono::seconds(dice_.up_to(30)), [this, resume] { begin_session(resume); });
  }

  Scenario scenario_;
  Dice dice_;
  Simulation simulation_;
  SimulatedRun run_;
  std::optional<SimulatedRun> rival_;
  std::optional<Steersman> steersman_;
  std::optional<std::string> problem_;
  Time latest_event_at_{};
  std::uint64_t trials_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t burst_left_ = 0;
  bool tickets_may_skip_ = false;  // What a session had not journalled ended with it.
  bool calm_ = false;
  bool calm_from_the_start_ = false;
  bool has_grown_ = false;
  bool finished_ = false;
  bool rival_finished_ = true;
};

void merge(CampaignResult& total, const CampaignResult& part) {
  total.seeds += part.seeds;
  total.trials += part.trials;
  total.violations.insert(total.violations.end(), part.violations.begin(), part.violations.end());
  for (const auto& [fault, count] : part.faults) total.faults[fault] += count;
  for (const auto& [path, count] : part.recoveries) total.recoveries[path] += count;
  // A sum, so that the order in which threads finish does not matter.
  total.trace_hash += part.trace_hash;
}

}  // namespace

std::vector<std::string> CampaignResult::unreached() const {
  std::vector<std::string> paths;
  for (const auto& [path, count] : recoveries) {
    if (count == 0 && seeds >= seeds_that_reach_every_path) paths.push_back(path);
  }
  return paths;
}

CampaignResult run_seed(std::uint64_t seed, const std::function<void(const std::string&)>& trace) {
  Player player(seed, trace);
  CampaignResult result;
  try {
    if (auto problem = player.play()) result.violations.push_back({seed, std::move(*problem)});
  } catch (const std::exception& error) {
    result.violations.push_back({seed, fmt::format("the simulation threw: {}", error.what())});
  }
  result.seeds = 1;
  result.trials = player.trials();
  result.faults = player.run().faults();
  result.recoveries = player.run().recoveries();
  result.trace_hash = player.run().trace_hash();
  return result;
}

CampaignResult run_campaign(std::uint64_t first_seed, std::uint64_t seeds, std::size_t threads) {
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    CampaignResult share;
    for (auto index = next++; index < seeds; index = next++) merge(share, run_seed(first_seed + index));
    return share;
  };
  std::vector<std::future<CampaignResult>> shares;
  while (shares.size() < std::min<std::uint64_t>(threads, seeds))
    shares.push_back(std::async(std::launch::async, work));
  CampaignResult total;
  for (auto& share : shares) merge(total, share.get());
  std::ranges::sort(total.violations, {}, &Violation::seed);
  return total;
}

}  // namespace perdure::sim
