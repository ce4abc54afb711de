#include "cli/simulate/end_watch.hpp"

#include <fmt/format.h>

namespace perdure {

void EndWatch::observe(const Event& event) {
  if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    observe_end(*ended);
  } else if (const auto* commit = std::get_if<CheckpointCommitted>(&event.body)) {
    auto& headway = headway_[commit->trial];
    if (commit->checkpoint.step > headway.saved_step) headway = {.saved_step = commit->checkpoint.step};
  } else if (std::holds_alternative<Reported>(event.body)) {
    silent_steps_ = 0;
    if (++reports_ <= most_reports) return;
    problem_ = fmt::format(
        "it is not over after {} reports, the most that are simulated. Simulate a part with --set "
        "num_samples=N, or give the model fewer and longer steps.",
        most_reports);
  }
}

void EndWatch::observe_end(const AttemptEnded& ended) {
  if (is_finished(ended.state)) {
    headway_.erase(ended.trial);
  } else if (++headway_[ended.trial].attempts_since >= most_futile_attempts) {
    problem_ = fmt::format(
        "trial {} got no further in {} attempts; the last one's outcome was `{}`{}{}. Checkpoint more often, "
        "make faults rarer, or set a lower failure.max_failures.",
        ended.trial, most_futile_attempts, name_of(ended.outcome), ended.detail.empty() ? "" : ": ",
        ended.detail.substr(0, ended.detail.find('\n')));
  }
}

void EndWatch::count_step(Duration elapsed) {
  if (elapsed > longest_run) {
    problem_ =
        fmt::format("it is not over after {} simulated years. Add nodes, or check the model's step_time.",
                    longest_run / std::chrono::years(1));
  } else if (++silent_steps_ > most_silent_steps) {
    problem_ = "its trials have stopped reporting. Make faults rarer, or check the model's step_time.";
  }
}

}  // namespace perdure
