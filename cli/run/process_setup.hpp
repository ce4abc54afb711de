#pragma once

#include "cli/run/signals.hpp"

// For every command that starts trials.
namespace perdure {

/// Sets up signals and the environment. Call it before any thread starts.
void prepare_process(Signallers signallers = Signallers::people);

/// Trials run in the experiment file's folder, where a relative PYTHONPATH would no longer mean what it did.
void anchor_python_path();

}  // namespace perdure
