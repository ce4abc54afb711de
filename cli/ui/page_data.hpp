#pragma once

#include <cstdint>
#include <string>

#include "cli/queries/followed_run.hpp"
#include "cli/why/storyteller.hpp"

// What the page shows, as JSON. page/types.d.ts describes it; it is no public format.
namespace perdure {

/// With the trials that may have changed after the revision `since`.
Json run_json(const FollowedRun& run, std::uint64_t since);

/// The trial's story, and up to `log_bytes` from the end of its output.
Json trial_page_json(const FollowedRun& run, const Backdrop& backdrop, TrialId trial, std::size_t log_bytes);

}  // namespace perdure
