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
#include "cli/views/progress_lines.hpp"
#include "cli/views/running_tally.hpp"
#include "cli/views/setbacks.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "messages/layout.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;

constexpr Duration report_interval = 30s;
constexpr std::size_t longest_pairs = 160;

}  // namespace

/// What is remembered from one `SessionStarted` to the next.
class ProgressLog::Session {
 public:
  Session(ProgressOptions options, const RunState& state, Time start)
      : options_(std::move(options)),
        lines_(start, options_.above_a_board),
        tally_(state),
        missing_keys_(state),
        disk_(state, options_) {}

  void observe(const Event& event, const RunState& state) {
    lines_.advance_to(event.time);
    std::visit([&](const auto& body) { on(body, state); }, event.body);
  }

  std::vector<std::string> take_lines() { return lines_.take(); }

 private:
  using Topic = ProgressLines::Topic;

  template <class Unremarkable>
  void on(const Unremarkable&, const RunState&) {}

  void on(const SessionStarted&, const RunState& state) {
    lines_.say(fmt::format("running {} in {} ({})", printable(state.definition.settings.name),
                           printable(options_.directory.native()), tally_.text()));
    lines_.warn(raised_limit_notices(state));
  }

  void on(const TrialCreated& created, const RunState&) { tally_.move(created.trial, TrialState::pending); }

  void on(const TrialReopened& reopened, const RunState& state) {
    const bool paused = state.trials[reopened.trial].record.state == TrialState::paused;
    tally_.move(reopened.trial, paused ? TrialState::paused : TrialState::pending);
  }

  void on(const TrialSteered& steered, const RunState&) {
    tally_.move(steered.trial, steered.state);
    if (!lines_.admits(Topic::trouble)) return;
    lines_.say(fmt::format("trial {} is told to {}", steered.trial,
                           steered.verb == OrderVerb::retry ? "continue" : name_of(steered.verb)));
  }

  void on(const TrialWoken& woken, const RunState& state) {
    tally_.move(woken.trial, TrialState::pending);
    if (!lines_.admits(woken.clone ? Topic::cloning : Topic::routine)) return;
    if (!woken.clone) {
      const auto why = woken.detail.empty() ? "" : ": " + shorten(printable(woken.detail), longest_pairs);
      return lines_.say(fmt::format("trial {} woken{}", woken.trial, why));
    }
    const auto& [source, params] = *woken.clone;
    lines_.say(fmt::format("trial {} woken as a clone of trial {} at step {}: {}", woken.trial,
                           source.id.trial, source.step,
                           shorten(changes_text(params_of(state, source.id), params), longest_pairs)));
  }

  void on(const AttemptStarted& start, const RunState& state) {
    tally_.move(start.trial, TrialState::running);
    mentioned_at_[start.trial] = lines_.now();
    if (start.ranks.empty() || !lines_.admits(Topic::routine)) return;
    auto line = fmt::format("trial {} started", start.trial);
    if (start.attempt > 1) line += fmt::format(" attempt {} from step {}", start.attempt, start.from_step);
    line += places_text(start.ranks, gpus_.known(), spans_nodes(state));
    const auto params = pairs_text(params_of(state.trials[start.trial].record, start.attempt), longest_pairs);
    lines_.say(params.empty() ? line : fmt::format("{}: {}", line, params));
  }

  void on(const Reported& report, const RunState& state) {
    lines_.warn(missing_keys_.on_report(report));
    lines_.warn(gpus_.check_resume(state.trials[report.trial].record, report.attempt, lines_.now()));
    hint_at_packing(state, report.trial);
    if (!is_due(report.trial)) return;
    lines_.say(fmt::format("trial {} at step {}: {}", report.trial, report.step,
                           pairs_text(report.metrics, longest_pairs)));
  }

  void on(const Logged& log, const RunState&) {
    if (is_due(log.trial))
      lines_.say(fmt::format("trial {} logged {}", log.trial, pairs_text(log.metrics, longest_pairs)));
  }

  void on(const CheckpointCommitted& commit, const RunState& state) {
    lines_.warn(disk_.on_commit(commit, state, tally_.unfinished()));
  }

  void on(const CheckpointDropped& drop, const RunState&) {
    if (drop.reason != DropReason::damaged || !lines_.admits(Topic::trouble)) return;
    lines_.say(fmt::format("trial {}: checkpoint {} is damaged, and is set aside", drop.trial,
                           RunLayout::name(drop.checkpoint)));
  }

  void on(const AttemptEnded& end, const RunState& state) {
    tally_.move(end.trial, end.state);
    mentioned_at_.erase(end.trial);
    const auto& trial = state.trials[end.trial];
    if (is_finished(end.state)) on_finish(trial, state.definition.settings);
    hint_at_packing(state, end.trial);
    if (has_succeeded(end.state) || !lines_.admits(is_trouble(end) ? Topic::trouble : Topic::routine)) return;
    auto line = unfinished_text(end, trial.record.step, state.run.ending.has_value(), tally_.text());
    const auto& ranks = trial.record.attempts.at(end.attempt - 1).ranks;
    // A gang's cause names its node.
    if (is_trouble(end) && end.outcome != Outcome::node_lost && ranks.size() == 1 && spans_nodes(state))
      line += fmt::format(" (on {})", nodes_of_ranks_text(ranks));
    if (const auto score = trial.record.score; score && end.outcome == Outcome::paused)
      line += ", " + score_text(state.definition.settings.metric, *score);
    lines_.say(line);
  }

  void on(const TrialStopped& stopped, const RunState& state) {
    tally_.move(stopped.trial, TrialState::stopped);
    on_finish(state.trials[stopped.trial], state.definition.settings);
  }

  void on(const RunEnding& event, const RunState&) {
    const auto& ending = event.ending;
    if (std::exchange(told_of_ending_, true) && tally_.running() == 0) return;
    auto line = fmt::format("the run is ending: {}", ending_text(ending));
    if (tally_.running() > 0 && ending.deadline > lines_.now()) {
      // Its own end may come first, and it has no keyboard.
      if (options_.in_a_job) return lines_.say(line + "; trials are checkpointing");
      line += fmt::format("; trials are checkpointing, for up to {}",
                          duration_text(ending.deadline - lines_.now()));
      if (ending.reason == EndReason::interrupted) line += ". Press Ctrl-C again to stop at once";
    } else if (tally_.running() > 0) {
      line += "; stopping trials at once";
    }
    lines_.say(line);
  }

  void on(const ActorRestarted& restart, const RunState&) {
    if (!lines_.admits(Topic::trouble)) return;
    lines_.say(fmt::format("restarted the {} actor from the journal: {}", printable(restart.actor),
                           shorten(printable(restart.reason), longest_pairs)));
  }

  void on(const GpuChanged& change, const RunState& state) {
    for (const auto& line : gpus_.on_change(change.gpu, spans_nodes(state), lines_.now())) lines_.say(line);
  }

  void hint_at_packing(const RunState& state, TrialId trial) {
    for (const auto& line :
         gpus_.check_packing(state.definition.settings.resources, state.trials[trial].record))
      lines_.say(line);
  }

  void on(const NodeChanged& change, const RunState&) {
    const auto& node = change.node;
    const auto [told, is_new] = nodes_.try_emplace(node.name, node);
    if (lines_.admits(node.state == NodeState::lost || node.set_aside ? Topic::trouble : Topic::node))
      lines_.say(
          fmt::format("node {} {}", printable(node.name), node_news(is_new ? nullptr : &told->second, node)));
    told->second = node;
  }

  void on(const AttemptAdopted& adoption, const RunState& state) {
    mentioned_at_[adoption.trial] = lines_.now();
    if (!lines_.admits(Topic::routine)) return;
    const auto& attempt = state.trials[adoption.trial].record.attempts.at(adoption.attempt - 1);
    lines_.say(fmt::format("trial {} is taken back at step {}, if it is still alive on {}", adoption.trial,
                           attempt.step, nodes_of_ranks_text(attempt.ranks)));
  }

  void on(const AttemptRecalled& recall, const RunState&) {
    if (!lines_.admits(Topic::routine)) return;
    lines_.say(fmt::format("trial {} has {} to checkpoint and leave a draining node", recall.trial,
                           duration_text(std::max(recall.deadline - lines_.now(), Duration::zero()))));
  }

  void on(const AttemptStalled& stall, const RunState&) {
    constexpr std::size_t longest_detail = 400;
    if (!lines_.admits(Topic::trouble)) return;
    lines_.warn({fmt::format("trial {} is stalled: {}", stall.trial,
                             shorten(printable(stall.detail), longest_detail))});
  }

  void on(const StartedFresh& start, const RunState&) {
    if (lines_.admits(Topic::trouble))
      lines_.warn({fmt::format("trial {} had no warm start: {}", start.trial, printable(start.reason))});
  }

  void on(const PlacementBlocked& blocked, const RunState&) {
    if (lines_.admits(Topic::trouble)) lines_.say("no trial can start for now: " + printable(blocked.reason));
  }

  void on_finish(const TrialEntry& entry, const Settings& settings) {
    const auto& trial = entry.record;
    disk_.on_finish(entry);
    const bool leads = tally_.takes_the_lead(trial);
    if (!has_succeeded(trial.state)) return;
    if ((leads && lines_.admits(Topic::new_best)) || lines_.admits(Topic::routine)) {
      auto line = fmt::format("trial {} {} at step {}", trial.id, state_text(trial), trial.step);
      if (trial.score) line += fmt::format(", {}", score_text(settings.metric, *trial.score));
      lines_.say(fmt::format("{}{} ({})", line, leads ? ", new best" : "", tally_.text()));
    }
    lines_.warn(missing_keys_.on_success(trial, settings));
  }

  bool is_due(TrialId trial) {
    auto& last = mentioned_at_[trial];
    if (lines_.now() - last < report_interval) return false;
    last = lines_.now();
    return lines_.admits(Topic::routine);
  }

  ProgressOptions options_;
  ProgressLines lines_;
  RunningTally tally_;
  MissingKeyNotices missing_keys_;
  GpuNotices gpus_;
  std::unordered_map<std::string, NodeRecord> nodes_;  // As this session last saw them.
  DiskForecast disk_;
  bool told_of_ending_ = false;

  std::unordered_map<TrialId, Time> mentioned_at_;  // For running trials.
};

ProgressLog::ProgressLog(ProgressOptions options) : options_(std::move(options)) {}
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
