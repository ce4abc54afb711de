#include "cli/why/storyteller.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/views/phrases.hpp"
#include "messages/ranking.hpp"

namespace perdure {
namespace {

std::string ordinal(std::size_t number) {
  constexpr std::array suffixes{"th", "st", "nd", "rd"};
  const bool is_regular = number % 10 >= suffixes.size() || number / 10 % 10 == 1;
  return fmt::format("{}{}", number, suffixes.at(is_regular ? 0 : number % 10));
}

auto best_first(Mode mode) {
  return [mode](double a, double b) { return is_better(mode, a, b); };
}

std::string headline_of(const Backdrop& backdrop, const TrialRecord& trial) {
  auto text = fmt::format("Trial {} is {} at step {}", trial.id, state_text(trial), trial.step);
  if (trial.score) text += ", with " + score_text(backdrop.settings().metric, *trial.score);
  if (trial.score && is_ranked(trial.score))
    text += fmt::format(" ({})", backdrop.place_among(backdrop.final_scores, *trial.score));
  return text + ".";
}

}  // namespace

Backdrop::Backdrop(const RunState& run_state, bool is_live, std::filesystem::path directory_as_typed)
    : state(run_state), running(is_live && !state.run.ended), directory(std::move(directory_as_typed)) {
  const bool has_rungs = std::holds_alternative<Asha>(settings().scheduler);
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state == TrialState::running) running_trials.push_back(trial.id);
    if (trial.score && is_ranked(trial.score)) final_scores.push_back(*trial.score);
    if (!has_rungs) continue;
    for (const auto& mark : trial.marks) rung_scores[mark.rung].push_back(mark.score);
  }
  std::ranges::sort(final_scores, best_first(settings().mode));
  for (auto& [rung, scores] : rung_scores) std::ranges::sort(scores, best_first(settings().mode));
}

std::string Backdrop::place_among(const std::vector<double>& scores, double score) const {
  const auto ahead = std::ranges::lower_bound(scores, score, best_first(settings().mode)) - scores.begin();
  return fmt::format("{} of {}", ordinal(static_cast<std::size_t>(ahead) + 1), scores.size());
}

TrialStory tell_story(const Backdrop& backdrop, const TrialNotes& notes, TrialId trial) {
  constexpr std::size_t longest_params = 2000;
  const auto& entry = backdrop.state.trials.at(trial);
  const auto& record = entry.record;
  TrialStory story{.trial = trial,
                   .headline = headline_of(backdrop, record),
                   .parameters = pairs_text(record.params, longest_params),
                   .present = present_of(backdrop, entry),
                   .advice = advice_for(backdrop, entry)};
  auto untold = notes.of(trial);
  std::size_t phase = 0;
  const auto tell_notes = [&] {
    for (; !untold.empty() && untold.front().phase <= phase; untold = untold.subspan(1))
      story.past.push_back({untold.front().time, untold.front().text});
    ++phase;
  };
  for (const auto& attempt : record.attempts) {
    tell_notes();
    if (!attempt.ranks.empty()) story.past.push_back(start_of(backdrop, record, attempt));
    tell_notes();
    if (attempt.outcome) story.past.push_back(end_of(backdrop, record, attempt));
  }
  tell_notes();
  return story;
}

}  // namespace perdure
