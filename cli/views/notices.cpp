#include "cli/views/notices.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"
#include "messages/overloaded.hpp"
#include "policy/session.hpp"

namespace perdure {
namespace {

/// Keys may appear late, so the first few reports prove nothing.
constexpr std::uint64_t reports_to_wait = 25;

/// Such a trial might have reported the key, had it been left to run.
bool was_cut_short(const TrialRecord& trial) {
  return trial.stop && !reached_its_limit(trial);
}

}  // namespace

std::vector<std::string> raised_limit_notices(const RunState& state) {
  const auto& settings = state.definition.settings;
  const auto left = std::ranges::count_if(
      state.trials, [&](const TrialEntry& entry) { return lacks_a_checkpoint_to_train_on(settings, entry); });
  if (left == 0) return {};
  return {
      fmt::format("{} stopped at a limit that is now higher, but cannot train on without a checkpoint{}",
                  counted(static_cast<std::uint64_t>(left), "trial"),
                  settings.checkpoints.keep_trials ? "; checkpoints.keep_trials keeps only the best" : "")};
}

MissingKeyNotices::MissingKeyNotices(const RunState& state) : metric_(state.definition.settings.metric) {
  const auto& settings = state.definition.settings;
  const auto await = [&](const std::string& key, std::string consequence) {
    const bool built_in = key == step_key || key == running_time_key;
    if (key.empty() || built_in || std::ranges::count(awaited_, key, &Awaited::key) > 0) return;
    awaited_.push_back({key, std::move(consequence)});
  };
  await(metric_, "trials cannot be ranked");
  for (const auto& rule : settings.stop.thresholds) await(rule.key, "its stop rule cannot fire");
  std::visit(Overloaded{[](const Fifo&) {},
                        [&](const auto& scheduler) {
                          await(scheduler.time_attr, "the scheduler, whose time_attr it is, judges nothing");
                        }},
             settings.scheduler);
  for (const auto& trial : state.trials) {
    strike_off(trial.record.metrics);
    if (trial.record.score) std::erase_if(awaited_, [&](const Awaited& each) { return each.key == metric_; });
  }
}

std::vector<std::string> MissingKeyNotices::on_report(const Reported& report) {
  strike_off(report.metrics);
  if (awaited_.empty()) return {};
  seen_.learn(report.metrics);
  if (++reports_ < reports_to_wait) return {};
  return give_up_waiting();
}

std::vector<std::string> MissingKeyNotices::on_success(const TrialRecord& trial, const Settings& settings) {
  if (was_cut_short(trial)) return {};
  auto notices = trial.step > 0 && reports_ > 0 ? give_up_waiting() : std::vector<std::string>();
  const bool expects_reports = !metric_.empty() || !settings.parse.empty();
  if (mentioned_metric_ || !expects_reports) return notices;
  if (trial.step == 0) {
    notices.push_back(
        fmt::format("trial {} finished without a report. {}", trial.id, advice_on_silence(settings)));
    mentioned_metric_ = true;
  } else if (!metric_.empty() && !trial.score) {
    seen_.learn(trial.metrics);
    notices.push_back(
        fmt::format("trial {} finished without reporting '{}' as a number, so it is not ranked. {}", trial.id,
                    printable(metric_), seen_.explain_lack_of(metric_)));
    mentioned_metric_ = true;
  }
  return notices;
}

void MissingKeyNotices::strike_off(const Json& metrics) {
  std::erase_if(awaited_, [&](const Awaited& each) { return find_number(metrics, each.key).has_value(); });
}

std::vector<std::string> MissingKeyNotices::give_up_waiting() {
  std::vector<std::string> notices;
  notices.reserve(awaited_.size());
  for (const auto& [key, consequence] : awaited_) {
    notices.push_back(fmt::format("no report so far has held '{}' as a number, so {}. {}", printable(key),
                                  consequence, seen_.explain_lack_of(key)));
    if (key == metric_) mentioned_metric_ = true;
  }
  awaited_.clear();
  return notices;
}

}  // namespace perdure
