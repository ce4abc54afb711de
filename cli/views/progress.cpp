#include "cli/views/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>
#include <unordered_map>
#include <utility>

#include "cli/views/disk_forecast.hpp"
#include "cli/views/gpu_notices.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/node_text.hpp"
#include "cli/views/notices.hpp"
#include "cli/views/param_changes.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/setbacks.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "cli/views/throttle.hpp"
#include "messages/layout.hpp"
#include "messages/ranking.hpp"
#include "search/factory.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;

constexpr Duration report_interval = 30s;
constexpr std::size_t longest_pairs = 160;

/// How far ahead the disk forecast looks in a search with no end.
constexpr std::uint64_t unbounded_horizon = 100;

}  // namespace

/// What is remembered from one `SessionStarted` to the next.
class ProgressLog::Session {
 public:
  Session(ProgressOptions options, const RunState& state, Time start)
      : options_(std::move(options)),
        planned_(planned_trials(state.definition.settings)),
        counts_(state),
        missing_keys_(state),
        disk_(state),
        start_(start),
        now_(start) {
    for (const auto& [trial, checkpoints] : state.trials) {
      states_.push_back(trial.state);
      if (is_finished(trial.state)) takes_the_lead(trial, state.definition.settings.mode);
    }
  }

  void observe(const Event& event, const RunState& state) {
    now_ = std::max(now_, event.time);
    std::visit([&](const auto& body) { on(body, state); }, event.body);
  }

  std::vector<std::string> take_lines() { return std::exchange(lines_, {}); }

 private:
  template <class Unremarkable>
  void on(const Unremarkable&, const RunState&) {}

  void on(const SessionStarted&, const RunState& state) {
    say(fmt::format("running {} in {} ({})", printable(state.definition.settings.name),
                    printable(options_.directory.native()), done()));
    warn(raised_limit_notices(state));
  }

  void on(const TrialCreated& created, const RunState&) { move(created.trial, TrialState::pending); }

  void on(const TrialReopened& reopened, const RunState& state) {
    const bool paused = state.trials[reopened.trial].record.state == TrialState::paused;
    move(reopened.trial, paused ? TrialState::paused : TrialState::pending);
  }

  void on(const TrialSteered& steered, const RunState&) {
    move(steered.trial, steered.state);
    if (!admits(trouble_)) return;
    say(fmt::format("trial {} is told to {}", steered.trial,
                    steered.verb == OrderVerb::retry ? "continue" : name_of(steered.verb)));
  }

  void on(const TrialWoken& woken, const RunState& state) {
    move(woken.trial, TrialState::pending);
    if (!admits(woken.clone ? clonings_ : routine_)) return;
    if (!woken.clone) {
      const auto why = woken.detail.empty() ? "" : ": " + shorten(printable(woken.detail), longest_pairs);
      return say(fmt::format("trial {} woken{}", woken.trial, why));
    }
    const auto& [source, params] = *woken.clone;
    say(fmt::format("trial {} woken as a clone of trial {} at step {}: {}", woken.trial, source.id.trial,
                    source.step, shorten(changes_text(params_of(state, source.id), params), longest_pairs)));
  }

  void on(const AttemptStarted& start, const RunState& state) {
    move(start.trial, TrialState::running);
    mentioned_at_[start.trial] = now_;
    if (start.ranks.empty() || !admits(routine_)) return;
    auto line = fmt::format("trial {} started", start.trial);
    if (start.attempt > 1) line += fmt::format(" attempt {} from step {}", start.attempt, start.from_step);
    line += places_text(start.ranks, gpus_.known(), spans_nodes(state));
    const auto params = pairs_text(params_of(state.trials[start.trial].record, start.attempt), longest_pairs);
    say(params.empty() ? line : fmt::format("{}: {}", line, params));
  }

  void on(const Reported& report, const RunState& state) {
    warn(missing_keys_.on_report(report));
    warn(gpus_.check_resume(state.trials[report.trial].record, report.attempt, now_));
    hint_at_packing(state, report.trial);
    if (!is_due(report.trial)) return;
    say(fmt::format("trial {} at step {}: {}", report.trial, report.step,
                    pairs_text(report.metrics, longest_pairs)));
  }

  void on(const Logged& log, const RunState&) {
    if (is_due(log.trial))
      say(fmt::format("trial {} logged {}", log.trial, pairs_text(log.metrics, longest_pairs)));
  }

  void on(const CheckpointCommitted& commit, const RunState& state) {
    const auto& settings = state.definition.settings;
    const auto& policy = settings.checkpoints;
    if (warned_of_disk_ || policy.num_to_keep || policy.keep_trials || policy.disk_budget) return;
    disk_.on_checkpoint(commit.checkpoint);
    const auto to_finish = planned_ ? total(*planned_) - counts_.finished() : unbounded_horizon;
    const auto needed = disk_.bytes_to_come(settings, state.trials[commit.trial], to_finish);
    const auto free = static_cast<double>(options_.free_bytes());
    if (needed <= free) return;
    warned_of_disk_ = true;
    warn({fmt::format(
        "every checkpoint is kept; at {} each, {} will need about {}, and {} is free. To keep fewer, "
        "press Ctrl-C and run: {} --set checkpoints.num_to_keep=1 --set checkpoints.keep_trials=5",
        bytes_text(disk_.checkpoint_bytes()), counted(to_finish, "unfinished trial"), bytes_text(needed),
        bytes_text(free), command_text("resume", options_.directory))});
  }

  void on(const CheckpointDropped& drop, const RunState&) {
    if (drop.reason != DropReason::damaged || !admits(trouble_)) return;
    say(fmt::format("trial {}: checkpoint {} is damaged, and is set aside", drop.trial,
                    RunLayout::name(drop.checkpoint)));
  }

  void on(const AttemptEnded& end, const RunState& state) {
    move(end.trial, end.state);
    mentioned_at_.erase(end.trial);
    const auto& trial = state.trials[end.trial];
    if (is_finished(end.state)) on_finish(trial, state.definition.settings);
    hint_at_packing(state, end.trial);
    if (has_succeeded(end.state) || !admits(is_trouble(end) ? trouble_ : routine_)) return;
    auto line = unfinished_text(end, trial.record.step, state.run.ending.has_value(), done());
    const auto& ranks = trial.record.attempts.at(end.attempt - 1).ranks;
    // A gang's cause names its node.
    if (is_trouble(end) && end.outcome != Outcome::node_lost && ranks.size() == 1 && spans_nodes(state))
      line += fmt::format(" (on {})", nodes_of_ranks_text(ranks));
    if (const auto score = trial.record.score; score && end.outcome == Outcome::paused)
      line += ", " + score_text(state.definition.settings.metric, *score);
    say(line);
  }

  void on(const TrialStopped& stopped, const RunState& state) {
    move(stopped.trial, TrialState::stopped);
    on_finish(state.trials[stopped.trial], state.definition.settings);
  }

  void on(const RunEnding& event, const RunState&) {
    const auto& ending = event.ending;
    if (std::exchange(told_of_ending_, true) && counts_.of(TrialState::running) == 0) return;
    auto line = fmt::format("the run is ending: {}", ending_text(ending));
    if (counts_.of(TrialState::running) > 0 && ending.deadline > now_) {
      // Its own end may come first, and it has no keyboard.
      if (options_.in_a_job) return say(line + "; trials are checkpointing");
      line += fmt::format("; trials are checkpointing, for up to {}", duration_text(ending.deadline - now_));
      if (ending.reason == EndReason::interrupted) line += ". Press Ctrl-C again to stop at once";
    } else if (counts_.of(TrialState::running) > 0) {
      line += "; stopping trials at once";
    }
    say(line);
  }

  void on(const ActorRestarted& restart, const RunState&) {
    if (!admits(trouble_)) return;
    say(fmt::format("restarted the {} actor from the journal: {}", printable(restart.actor),
                    shorten(printable(restart.reason), longest_pairs)));
  }

  void on(const GpuChanged& change, const RunState& state) {
    for (const auto& line : gpus_.on_change(change.gpu, spans_nodes(state), now_)) say(line);
  }

  void hint_at_packing(const RunState& state, TrialId trial) {
    for (const auto& line :
         gpus_.check_packing(state.definition.settings.resources, state.trials[trial].record))
      say(line);
  }

  void on(const NodeChanged& change, const RunState&) {
    const auto& node = change.node;
    const auto [told, is_new] = nodes_.try_emplace(node.name, node);
    if (admits(node.state == NodeState::lost || node.set_aside ? trouble_ : comings_))
      say(fmt::format("node {} {}", printable(node.name), node_news(is_new ? nullptr : &told->second, node)));
    told->second = node;
  }

  void on(const AttemptAdopted& adoption, const RunState& state) {
    mentioned_at_[adoption.trial] = now_;
    if (!admits(routine_)) return;
    const auto& attempt = state.trials[adoption.trial].record.attempts.at(adoption.attempt - 1);
    say(fmt::format("trial {} is taken back at step {}, if it is still alive on {}", adoption.trial,
                    attempt.step, nodes_of_ranks_text(attempt.ranks)));
  }

  void on(const AttemptRecalled& recall, const RunState&) {
    if (!admits(routine_)) return;
    say(fmt::format("trial {} has {} to checkpoint and leave a draining node", recall.trial,
                    duration_text(std::max(recall.deadline - now_, Duration::zero()))));
  }

  void on(const AttemptStalled& stall, const RunState&) {
    constexpr std::size_t longest_detail = 400;
    if (!admits(trouble_)) return;
    warn({fmt::format("trial {} is stalled: {}", stall.trial,
                      shorten(printable(stall.detail), longest_detail))});
  }

  void on(const StartedFresh& start, const RunState&) {
    if (admits(trouble_))
      warn({fmt::format("trial {} had no warm start: {}", start.trial, printable(start.reason))});
  }

  void on(const PlacementBlocked& blocked, const RunState&) {
    if (admits(trouble_)) say("no trial can start for now: " + printable(blocked.reason));
  }

  void on_finish(const TrialEntry& entry, const Settings& settings) {
    const auto& trial = entry.record;
    disk_.on_finish(entry);
    const bool leads = takes_the_lead(trial, settings.mode);
    if (!has_succeeded(trial.state)) return;
    if ((leads && admits(records_)) || admits(routine_)) {
      auto line = fmt::format("trial {} {} at step {}", trial.id, state_text(trial), trial.step);
      if (trial.score) line += fmt::format(", {}", score_text(settings.metric, *trial.score));
      say(fmt::format("{}{} ({})", line, leads ? ", new best" : "", done()));
    }
    warn(missing_keys_.on_success(trial, settings));
  }

  /// The state that comes with a commit is ahead of its events, so counts keep a state of their own.
  void move(TrialId trial, TrialState to) {
    if (trial < states_.size()) {
      counts_.remove(std::exchange(states_[trial], to));
    } else {
      states_.push_back(to);
    }
    counts_.add(to);
  }

  bool takes_the_lead(const TrialRecord& trial, Mode mode) {
    if (!is_better(mode, trial.score, best_score_)) return false;
    best_score_ = trial.score;
    return true;
  }

  bool is_due(TrialId trial) {
    auto& last = mentioned_at_[trial];
    if (now_ - last < report_interval) return false;
    last = now_;
    return admits(routine_);
  }

  bool admits(Throttle& throttle) {
    const bool is_on_the_board = &throttle == &routine_ || &throttle == &records_ || &throttle == &clonings_;
    return !(options_.above_a_board && is_on_the_board) && throttle.admits(now_);
  }

  [[nodiscard]] std::uint64_t total(std::uint64_t planned) const {
    return std::max<std::uint64_t>(planned, states_.size());
  }

  [[nodiscard]] std::string done() const {
    if (!planned_) return fmt::format("{} done", counts_.finished());
    return fmt::format("{}/{} done", counts_.finished(), total(*planned_));
  }

  void warn(const std::vector<std::string>& warnings) {
    for (const auto& warning : warnings) say("warning: " + warning);
  }

  void say(const std::string& line) {
    lines_.push_back(fmt::format("[{}] {}", clock_text(now_ - start_), line));
  }

  ProgressOptions options_;
  std::optional<std::uint64_t> planned_;
  std::vector<TrialState> states_;
  TrialCounts counts_;
  std::optional<double> best_score_;
  MissingKeyNotices missing_keys_;
  GpuNotices gpus_;
  std::unordered_map<std::string, NodeRecord> nodes_;  // As this session last saw them.
  DiskForecast disk_;
  bool warned_of_disk_ = false;
  bool told_of_ending_ = false;

  // Apart, so that a flood of one kind hides nothing of another.
  Throttle routine_{60, 500ms};
  Throttle trouble_{30, 1s};
  Throttle records_{10, 2s};
  Throttle clonings_{30, 1s};
  Throttle comings_{30, 1s};

  Time start_;
  Time now_;
  std::unordered_map<TrialId, Time> mentioned_at_;  // For running trials.
  std::vector<std::string> lines_;
};

ProgressLog::ProgressLog(ProgressOptions options) : options_(std::move(options)) {}
ProgressLog::ProgressLog(ProgressLog&&) noexcept = default;
ProgressLog& ProgressLog::operator=(ProgressLog&&) noexcept = default;
ProgressLog::~ProgressLog() = default;

std::vector<std::string> ProgressLog::on_commit(std::span<const Event> events, const RunState& state) {
  for (const auto& event : events) {
    if (std::holds_alternative<SessionStarted>(event.body)) {
      session_ = std::make_unique<Session>(options_, state, event.time);
    }
    if (session_) session_->observe(event, state);
  }
  return session_ ? session_->take_lines() : std::vector<std::string>();
}

}  // namespace perdure
