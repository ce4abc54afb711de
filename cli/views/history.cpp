#include "cli/views/history.hpp"

#include <algorithm>
#include <perdure/lineage.hpp>
#include <tuple>

#include "messages/overloaded.hpp"
#include "messages/ranking.hpp"

namespace perdure {
namespace {

// Json::update would throw on a key that is a number in one report and a map in the next.
void overlay(Json& older, const Json& newer) {
  if (!older.is_object() || !newer.is_object()) {
    older = newer;
    return;
  }
  for (const auto& item : newer.items()) overlay(older[item.key()], item.value());
}

}  // namespace

const Json& winning_params(const TrialRecord& trial, const Point* report) {
  return report != nullptr ? params_of(trial, report->attempt) : reported_params(trial);
}

void ReportHistory::observe(Event event) {
  const auto point_of = [&](auto& body, std::uint64_t step) {
    return Point{.trial = body.trial,
                 .step = step,
                 .attempt = body.attempt,
                 .sequence = body.sequence,
                 .time = event.time,
                 .metrics = std::move(body.metrics)};
  };
  std::visit(Overloaded{[&](AttemptStarted& start) { roll_back(curves_[start.trial], start); },
                        [&](Reported& report) {
                          auto& curve = curves_[report.trial];
                          curve.step = report.step;
                          auto& point = curve.reports[report.step] = point_of(report, report.step);
                          point.score = report.score;
                        },
                        [&](Logged& log) {
                          if (!keeps_logs()) return;
                          auto& curve = curves_[log.trial];
                          curve.logs.emplace_back(point_of(log, curve.step)).is_report = false;
                        },
                        [&](TrialReopened& reopened) {
                          if (reopened.from_scratch) curves_.erase(reopened.trial);
                        },
                        [](auto&) {}},
             event.body);
}

// A repeated report replaces the one with its step. Logged points have no such name, so those that the new
// attempt is about to repeat go now.
void ReportHistory::roll_back(Curve& curve, const AttemptStarted& start) {
  curve.step = start.from_step;
  std::erase_if(curve.logs, [&](const Point& log) {
    if (!start.source || start.source->trial != start.trial) return log.step >= start.from_step;
    return std::tie(log.attempt, log.sequence) > std::tie(start.source->attempt, start.source->sequence);
  });
}

std::vector<const Point*> ReportHistory::points_of(const TrialRecord& trial) const {
  std::vector<const Point*> points;
  const auto curve = curves_.find(trial.id);
  if (curve == curves_.end()) return points;
  for (const auto& [step, report] : curve->second.reports) points.push_back(&report);
  for (const auto& log : curve->second.logs) points.push_back(&log);
  if (is_finished(trial.state))
    std::erase_if(points, [&](const Point* point) { return point->step > trial.step; });
  std::ranges::stable_sort(points, {}, &Point::step);
  return points;
}

Json ReportHistory::latest_metrics(const TrialRecord& trial) const {
  auto metrics = Json::object();
  for (const auto* point : points_of(trial)) {
    if (point->is_report && point->step <= trial.step) overlay(metrics, point->metrics);
  }
  // A repair may have saved the record, and lost the last report.
  if (trial.metrics.is_object()) overlay(metrics, trial.metrics);
  return metrics;
}

const Point* ReportHistory::best_report(const RunState& state) const {
  const Point* best = nullptr;
  for (const auto& trial : state.trials) {
    for (const auto* point : points_of(trial.record)) {
      const auto to_beat = best != nullptr ? best->score : std::nullopt;
      if (is_better(state.definition.settings.mode, point->score, to_beat)) best = point;
    }
  }
  return best;
}

}  // namespace perdure
