#pragma once

#include <filesystem>
#include <map>
#include <perdure/run_state.hpp>

#include "cli/why/trial_notes.hpp"
#include "cli/why/trial_story.hpp"

namespace perdure {

/// What every trial's story draws on. It is gathered once, so that all of a large run's stories can be told.
struct Backdrop {
  /// The state is as StoredRun gives it.
  Backdrop(const RunState& run_state, bool is_live, std::filesystem::path directory_as_typed);

  [[nodiscard]] const Settings& settings() const { return state.definition.settings; }

  /// "2nd of 17": a score's place among those, which are best first.
  [[nodiscard]] std::string place_among(const std::vector<double>& scores, double score) const;

  const RunState& state;
  bool running;
  std::filesystem::path directory;
  std::vector<TrialId> running_trials{};
  std::vector<double> final_scores{};
  /// Under ASHA.
  std::map<double, std::vector<double>> rung_scores{};
};

TrialStory tell_story(const Backdrop& backdrop, const TrialNotes& notes, TrialId trial);

// Its parts.
TrialStory::Moment start_of(const Backdrop& backdrop, const TrialRecord& trial, const AttemptRecord& attempt);
TrialStory::Moment end_of(const Backdrop& backdrop, const TrialRecord& trial, const AttemptRecord& attempt);
std::vector<std::string> present_of(const Backdrop& backdrop, const TrialEntry& entry);
std::vector<TrialStory::Advice> advice_for(const Backdrop& backdrop, const TrialEntry& entry);

}  // namespace perdure
