#include "cli/replay/referee.hpp"

#include <fmt/format.h>

#include "messages/json.hpp"
#include "policy/verdict.hpp"

namespace perdure {

void ReplayReferee::judge(const Report& report, Duration running_time) {
  const Progress progress{++judged_step_, running_time, report.metrics};
  const auto& policy = settings_.checkpoints;
  const bool is_due = policy.every_time ? running_time - saved_at_ >= *policy.every_time
                                        : judged_step_ % policy.every_reports == 0;
  if (report.save == SaveOffer::now || (report.save == SaveOffer::able && is_due)) {
    steps_to_save_.insert(judged_step_);
    saved_at_ = running_time;
  }
  if (!stop_) stop_ = threshold_stop(settings_.stop, progress);
  const auto* asha = std::get_if<Asha>(&settings_.scheduler);
  if (stop_ || asha == nullptr || !(find_number(progress, asha->time_attr) >= asha->max_t)) return;
  stop_ = Stop{StopReason::max_t, judged_step_,
               fmt::format("{} reached max_t, {}", asha->time_attr, asha->max_t)};
}

std::optional<Verdict> ReplayReferee::verdict_on(std::uint64_t step, SaveOffer offer) const {
  if (step > judged_step_) return std::nullopt;
  return Verdict{
      .save = offer == SaveOffer::now || (offer == SaveOffer::able && steps_to_save_.contains(step)),
      .leave = stop_ && step >= stop_->step ? Leave::stop : Leave::no};
}

}  // namespace perdure
