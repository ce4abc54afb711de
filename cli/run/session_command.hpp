#pragma once

#include <perdure/resume.hpp>
#include <perdure/schema/faults.hpp>

#include "cli/run/commands.hpp"
#include "cli/run/run_directory.hpp"
#include "cli/run/signals.hpp"
#include "experiment_file/experiment_file.hpp"

// What `run` and `resume` have in common.
namespace perdure {

Resume resume_of(const LeftoverOptions& options, const std::vector<TrialId>& only);

Signallers signallers_of(const SessionOptions& options);

/// The plan of `--faults`, or an empty one. Throws InputError if a real run cannot follow it.
FaultPlan requested_faults(const SessionOptions& options, const Settings& settings);

/// Checks the definition against the directory's, runs a session, prints its summary and returns the exit
/// status.
int run_session(RunDirectory directory, LoadedDefinition loaded, Resume resume,
                const SessionOptions& options);

}  // namespace perdure
