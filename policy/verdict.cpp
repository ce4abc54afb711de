#include "policy/verdict.hpp"

#include <fmt/format.h>

#include "messages/json.hpp"
#include "messages/ranking.hpp"
#include "policy/leak.hpp"
#include "policy/wind_down.hpp"

namespace perdure {
namespace {

/// How often `log` saves, unless `checkpoints.every` is a duration.
constexpr Duration mid_step_save_interval = std::chrono::minutes(15);

bool save_is_due_at_step(const Circumstances& at, std::uint64_t step) {
  const auto& policy = at.settings.checkpoints;
  const auto& attempt = at.trial.attempts.back();
  if (policy.every_time) return at.now - attempt.saved_at >= *policy.every_time;
  // Multiples of `every`, so that an interruption does not shift later checkpoints.
  return step / policy.every_reports > attempt.saved_step / policy.every_reports;
}

bool save_is_due_mid_step(const Circumstances& at) {
  const auto interval = at.settings.checkpoints.every_time.value_or(mid_step_save_interval);
  return at.now - at.trial.attempts.back().saved_at >= interval;
}

/// What speaks for leaving, weightiest first.
struct Grounds {
  bool stop = false;
  bool pause = false;
  Leave winding_down = Leave::no;
  bool leak = false;
  /// A stop that takes no checkpoint of its own.
  bool unsaved = false;
};

Verdict verdict_for(SaveOffer offer, bool save_is_due, Grounds grounds) {
  const bool can_save = offer != SaveOffer::no;
  const bool saves_anyway = offer == SaveOffer::now || save_is_due;
  if (grounds.stop) return {.save = can_save && (saves_anyway || !grounds.unsaved), .leave = Leave::stop};
  // The others wait for a point where the trial can save; in a wind-down, `steer` ends those that never can.
  if (!can_save) return {};
  if (grounds.pause) return {.save = true, .leave = Leave::pause};
  if (grounds.winding_down != Leave::no) return {.save = true, .leave = grounds.winding_down};
  if (grounds.leak) return {.save = true, .leave = Leave::recycle};
  return {.save = saves_anyway, .leave = Leave::no};
}

/// The first score always does, so that a trial that is NaN from the start has a plateau too.
bool beats(const std::optional<HighPoint>& earlier, double score, Mode mode, double margin) {
  return !earlier || is_better(mode, mode == Mode::min ? score + margin : score - margin, earlier->score);
}

/// Gives the same answer to a trial that goes on after it was told to leave.
std::optional<Verdict> repeated_dismissal(const TrialRecord& trial) {
  const auto verdict = trial.attempts.back().verdict;
  if (verdict.save || verdict.leave == Leave::no) return std::nullopt;
  return verdict;
}

std::optional<Stop> rule_stop(const Settings& settings, const Progress& report, std::optional<double> score) {
  if (auto stop = threshold_stop(settings.stop, report)) return stop;
  if (!reaches_target(settings, score)) return std::nullopt;
  return Stop{StopReason::target, report.step, "it reached the run's target"};
}

}  // namespace

bool reaches_target(const Settings& settings, std::optional<double> score) {
  return settings.stop.target && is_ranked(score) && !is_better(settings.mode, settings.stop.target, score);
}

std::optional<Stop> threshold_stop(const StopRules& rules, const Progress& report) {
  for (const auto& [key, limit] : rules.thresholds) {
    const auto value = find_number(report, key);
    if (value && *value >= limit) {
      return Stop{StopReason::threshold, report.step, fmt::format("{} reached {}", key, limit)};
    }
  }
  return std::nullopt;
}

bool stopped_with_the_run(const TrialRecord& trial) {
  return trial.stop &&
         (trial.stop->reason == StopReason::time_budget || trial.stop->reason == StopReason::target);
}

std::optional<Stop> plateau_stop(const Settings& settings, const TrialRecord& trial, std::uint64_t step) {
  const auto& plateau = settings.stop.plateau;
  if (!plateau) return std::nullopt;
  // A best score that was too small a gain at the time counts once `min_delta` has been lowered.
  const bool best_counts =
      trial.best && beats(trial.last_gain, trial.best->score, settings.mode, plateau->min_delta);
  const auto& gain = best_counts ? trial.best : trial.last_gain;
  if (!gain || step < gain->step || step - gain->step < plateau->patience) return std::nullopt;
  const auto margin = plateau->min_delta > 0 ? fmt::format(" by more than {:g}", plateau->min_delta) : "";
  return Stop{StopReason::plateau, step,
              fmt::format("{} has not improved{} since it was {:g} at step {}", settings.metric, margin,
                          gain->score, gain->step)};
}

Reported decide_report(const Circumstances& at, const Scheduler& scheduler, std::uint64_t sequence,
                       const Report& report, const MemoryLevels& memory) {
  const auto& trial = at.trial;
  const auto& attempt = trial.attempts.back();
  Progress progress{report.step.value_or(attempt.step + 1), running_time(trial, at.now), report.metrics,
                    at.others_wait};
  const auto score = at.settings.metric.empty() ? std::nullopt : find_number(progress, at.settings.metric);

  Judgement judgement;
  bool best = false;
  bool gain = false;
  if (trial.stop && progress.step >= trial.stop->step) {
    judgement.stop = trial.stop;
  } else if (score && progress.step > trial.judged_step) {
    judgement = scheduler.judge(trial, progress, *score);
    if (judgement.stop) judgement.stop->step = progress.step;
    for (auto& mark : judgement.marks) mark.step = progress.step;
    const auto min_delta = at.settings.stop.plateau.value_or(Plateau{}).min_delta;
    best = beats(trial.best, *score, at.settings.mode, 0);
    gain = beats(trial.last_gain, *score, at.settings.mode, min_delta);
    if (!judgement.stop && !gain) judgement.stop = plateau_stop(at.settings, trial, progress.step);
  }
  if (!judgement.stop) judgement.stop = rule_stop(at.settings, progress, score);
  const auto winding = wind_down(at.settings, at.ending, trial, at.now);
  if (!judgement.stop && winding && winding->stop) {
    judgement.stop = winding->stop;
    judgement.stop->step = progress.step;
  }

  const auto verdict =
      verdict_for(report.save, judgement.save || save_is_due_at_step(at, progress.step),
                  {.stop = judgement.stop.has_value(),
                   .pause = judgement.pause || (trial.pause_step && progress.step >= *trial.pause_step),
                   .winding_down = winding ? winding->leave() : Leave::no,
                   .leak = should_recycle(attempt, memory, progress.step, at.now),
                   .unsaved = !at.settings.checkpoints.at_end && !at.ending && !trial.order});
  const bool pause = judgement.pause && !judgement.stop;
  return {.trial = trial.id,
          .attempt = attempt.number,
          .sequence = sequence,
          .step = progress.step,
          .metrics = std::move(progress.metrics),
          .score = score,
          .can_save = report.save != SaveOffer::no,
          .marks = std::move(judgement.marks),
          .stop = std::move(judgement.stop),
          .verdict = repeated_dismissal(trial).value_or(verdict),
          .memory = memory,
          .pause = pause,
          .best = best,
          .gain = gain,
          .others_wait = at.others_wait,
          .of_gang = attempt.ranks.size() > 1};
}

Logged decide_log(const Circumstances& at, std::uint64_t sequence, const Log& log,
                  const MemoryLevels& memory) {
  const auto& attempt = at.trial.attempts.back();
  const auto winding = wind_down(at.settings, at.ending, at.trial, at.now);
  const bool can_save = log.save != SaveOffer::no;
  // A log that cannot save lets the trial run on to a report that can.
  const auto stop = winding && can_save ? winding->stop : std::nullopt;
  const auto verdict = verdict_for(log.save, save_is_due_mid_step(at),
                                   {.stop = stop.has_value(),
                                    .winding_down = winding ? winding->leave() : Leave::no,
                                    .leak = should_recycle(attempt, memory, attempt.step, at.now)});
  return {.trial = at.trial.id,
          .attempt = attempt.number,
          .sequence = sequence,
          .metrics = log.metrics,
          .can_save = can_save,
          .stop = stop,
          .verdict = repeated_dismissal(at.trial).value_or(verdict),
          .memory = memory,
          .of_gang = attempt.ranks.size() > 1};
}

CheckpointCommitted decide_commit(const Circumstances& at, std::uint64_t sequence,
                                  CheckpointContent content) {
  const auto& attempt = at.trial.attempts.back();
  CheckpointCommitted commit{.trial = at.trial.id,
                             .sequence = sequence,
                             .checkpoint = {.id = {at.trial.id, attempt.number, attempt.sequence},
                                            .step = attempt.step,
                                            .metrics = attempt.mid_step ? Json::object() : at.trial.metrics,
                                            .content = std::move(content)},
                             .leave = attempt.verdict.leave};
  // A wind-down that began during the save needs no second one.
  const auto winding = wind_down(at.settings, at.ending, at.trial, at.now);
  if (winding && commit.leave == Leave::no) {
    commit.leave = winding->leave();
    commit.stop = winding->stop;
  }
  return commit;
}

Instruction instruction_for(Verdict verdict) {
  if (verdict.save) return Instruction::save;
  return verdict.leave == Leave::no ? Instruction::proceed : Instruction::stop;
}

std::optional<CheckpointId> awaited_checkpoint(const TrialRecord& trial) {
  if (trial.state != TrialState::running || !trial.attempts.back().verdict.save) return std::nullopt;
  return CheckpointId{trial.id, trial.attempts.back().number, trial.attempts.back().sequence};
}

}  // namespace perdure
