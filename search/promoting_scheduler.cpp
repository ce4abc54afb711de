#include "search/promoting_scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <perdure/run_state.hpp>
#include <utility>

#include "messages/json.hpp"

namespace perdure {

std::size_t PromotingScheduler::Level::count_ahead_of(const Standing& standing) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(arrivals, standing, std::less{}) -
                                  arrivals.begin());
}

PromotingScheduler::PromotingScheduler(Asha options, std::string metric, Mode mode)
    : options_(std::move(options)),
      metric_(std::move(metric)),
      mode_(mode),
      brackets_(options_),
      ladders_(brackets_.size()) {}

void PromotingScheduler::observe(TrialId trial, const Mark& mark) {
  unlist(trial);
  climbers_[trial].mark.reset();
  if (brackets_.has_rung(trial, mark.rung)) {
    climbers_[trial].mark = mark;
    auto& arrivals = ladders_[brackets_.bracket_of(trial)][mark.rung].arrivals;
    const Standing standing{oriented(mode_, mark.score), trial};
    arrivals.insert(std::ranges::lower_bound(arrivals, standing, std::less{}), standing);
  }
  list(trial);
}

void PromotingScheduler::follow(const TrialEntry& trial) {
  unlist(trial.record.id);
  climbers_[trial.record.id].status = status_of(trial.record);
  list(trial.record.id);
}

PromotingScheduler::Status PromotingScheduler::status_of(const TrialRecord& trial) {
  if (!is_finished(trial.state)) return trial.state == TrialState::paused ? Status::paused : Status::active;
  const auto stopped_by = [&](StopReason reason) { return trial.stop && trial.stop->reason == reason; };
  const bool diverged = trial.score && std::isnan(*trial.score);
  if (has_failed(trial.state) || diverged || stopped_by(StopReason::scheduler) ||
      stopped_by(StopReason::user))
    return Status::dropped_out;
  return stopped_by(StopReason::plateau) ? Status::plateaued : Status::ran_its_course;
}

void PromotingScheduler::unlist(TrialId trial) {
  strays_.erase(trial);
  if (const auto& mark = climbers_[trial].mark) {
    ladders_[brackets_.bracket_of(trial)][mark->rung].candidates.erase({oriented(mode_, mark->score), trial});
  }
}

void PromotingScheduler::list(TrialId trial) {
  const auto& [status, mark] = climbers_[trial];
  if (mark && (status == Status::active || status == Status::paused)) {
    ladders_[brackets_.bracket_of(trial)][mark->rung].candidates.insert(
        {oriented(mode_, mark->score), trial});
  } else if (status == Status::paused) {
    strays_.insert(trial);
  }
}

bool PromotingScheduler::earns_promotion(const Standing& standing, std::size_t ahead,
                                         std::size_t arrivals) const {
  return !std::isnan(standing.loss) &&
         static_cast<double>(ahead + 1) <= static_cast<double>(arrivals) / options_.reduction_factor;
}

Judgement PromotingScheduler::judge(const TrialRecord& trial, const Progress& report, double score) const {
  const auto time = find_number(report, options_.time_attr);
  if (!time || std::isnan(*time)) return {};
  if (*time >= options_.max_t) return end_at_max_t(options_, trial, report, score);
  // A rung that it skipped stays skipped: to wait there would be to climb down.
  const auto reached = brackets_.rungs_reached(trial.id, *time);
  if (reached.empty() || std::ranges::count(trial.marks, reached.back(), &Mark::rung) > 0) return {};

  const Ladder& ladder = ladders_[brackets_.bracket_of(trial.id)];
  const auto level = ladder.find(reached.back());
  const Standing standing{oriented(mode_, score), trial.id};
  const bool goes_on =
      level != ladder.end() &&
      earns_promotion(standing, level->second.count_ahead_of(standing), level->second.arrivals.size() + 1);
  return {.marks = {{.rung = reached.back(), .score = score}}, .pause = !goes_on};
}

std::optional<Waking> PromotingScheduler::wake(const PausedTrials& paused, Outlook outlook) const {
  for (const TrialId trial : strays_) {
    if (paused.contains(trial))
      return Waking{.trial = trial, .detail = "it waits at no rung of this scheduler"};
  }
  std::optional<Waking> promoted;
  double highest = 0;
  for (const Ladder& ladder : ladders_) {
    for (const auto& [rung, level] : ladder) {
      if (rung <= highest) break;
      if (const auto standing = next_promoted(level, paused)) {
        promoted = Waking{.trial = standing->trial, .detail = describe(*standing, rung, level)};
        highest = rung;
      }
    }
  }
  if (promoted || outlook != Outlook::last_call) return promoted;
  for (const Ladder& ladder : ladders_) {
    if (auto waking = finalist(ladder, paused)) return waking;
  }
  return std::nullopt;
}

std::optional<Standing> PromotingScheduler::next_promoted(const Level& level,
                                                          const PausedTrials& paused) const {
  const auto best = std::ranges::find_if(level.candidates,
                                         [&](const Standing& each) { return paused.contains(each.trial); });
  if (best == level.candidates.end()) return std::nullopt;
  if (!earns_promotion(*best, level.count_ahead_of(*best), level.arrivals.size())) return std::nullopt;
  return *best;
}

/// A plateau may be that of a trial that never learnt, so it counts only ahead of those that wait.
bool PromotingScheduler::has_a_finisher(const Level& level) const {
  return std::ranges::any_of(level.arrivals, [&](const Standing& each) {
    const Status status = climbers_.at(each.trial).status;
    const bool leads = level.candidates.empty() || each < *level.candidates.begin();
    return status == Status::ran_its_course || (status == Status::plateaued && leads);
  });
}

/// The trial that goes on, though too few have come to its rung, so that its bracket has a finished result.
std::optional<Waking> PromotingScheduler::finalist(const Ladder& ladder, const PausedTrials& paused) const {
  // Nothing is running, so one that is not paused was woken in this round, and may yet change the order.
  const auto is_awake = [&](const Standing& each) { return !paused.contains(each.trial); };
  for (const auto& [rung, level] : ladder) {
    if (std::ranges::any_of(level.candidates, is_awake)) return std::nullopt;
  }
  std::optional<Waking> chosen;
  for (const auto& [rung, level] : ladder) {
    if (has_a_finisher(level)) return std::nullopt;
    if (level.candidates.empty()) continue;
    // NaN goes on only if no lower rung has a number.
    const Standing& best = *level.candidates.begin();
    if (chosen && std::isnan(best.loss)) continue;
    chosen = Waking{.trial = best.trial,
                    .detail = describe(best, rung, level) + ", and no more trials are coming"};
    if (!std::isnan(best.loss)) break;
  }
  return chosen;
}

std::string PromotingScheduler::describe(const Standing& standing, double rung, const Level& level) const {
  return fmt::format("at the rung {} {}, {} {:g} ranks {} of {}", options_.time_attr, rung, metric_,
                     oriented(mode_, standing.loss), level.count_ahead_of(standing) + 1,
                     level.arrivals.size());
}

}  // namespace perdure
