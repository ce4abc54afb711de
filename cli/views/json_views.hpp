#pragma once

#include <iosfwd>
#include <perdure/run_state.hpp>

#include "cli/views/history.hpp"
#include "messages/layout.hpp"

// The JSON that other programs read. docs/commands.md describes it; it only ever gains fields.
namespace perdure {

/// The last attempt's detail if the trial has failed, or else null.
Json error_json(const TrialRecord& trial);

/// Writes one trial at a time, so that a huge run is never in memory as JSON.
void write_status_json(const RunState& state, bool live, const RunLayout& layout, std::ostream& out);

/// `report` is the one that made the trial the best, or null if that was its last.
Json best_json(const TrialEntry& trial, const Point* report, const Settings& settings,
               const RunLayout& layout);

}  // namespace perdure
