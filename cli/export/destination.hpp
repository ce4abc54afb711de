#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/export/commands.hpp"
#include "cli/queries/followed_run.hpp"

// What the two kinds of export share.
namespace perdure {

std::string_view kind_name(ExportKind kind);

/// Marks the folder as this run's export of that kind. Throws InputError if it holds anything else, since an
/// export replaces files; and FileError.
void claim_destination(const std::filesystem::path& folder, ExportKind kind, const FollowedRun& run);

/// "trial_00012".
std::string export_name(TrialId trial);

/// Those that stand: none past the step that a retry has gone back to.
std::vector<const Point*> standing_points(const FollowedRun& run, const TrialRecord& trial);

}  // namespace perdure
