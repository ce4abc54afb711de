#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "cli/views/history.hpp"
#include "messages/layout.hpp"

// The paragraphs that `status`, `best` and the final summary share. Each is empty or ends with a newline.
namespace perdure {

/// Why no trial can start. Empty unless the run is live and would start one.
std::string reason_for_waiting(const RunRecord& run, bool live);

/// The run's name, state and running time, why it ended, and its counts.
std::string heading_paragraph(const RunState& state, bool live);

/// `report` is the one that made the trial the best, or null if that was its last.
std::string best_paragraph(const TrialEntry& trial, const Point* report, const Settings& settings,
                           const RunLayout& layout, const std::filesystem::path& directory_as_typed);

/// Why no trial is the best.
std::string no_result_paragraph(const RunState& state);

/// The paragraphs that are not empty, with blank lines between.
std::string join_paragraphs(std::vector<std::string> paragraphs);

}  // namespace perdure
