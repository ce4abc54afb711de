#pragma once

#include "cli/run/commands.hpp"
#include "host/local_machine.hpp"

namespace perdure {

/// What `--cpus`, `--memory` and `--gpus` offer. Throws InputError if they make no sense.
MachineShare requested_share(std::optional<double> cpus, const HardwareOptions& hardware);

/// `open_local_machine`, which also needs the CPUs for one rank.
LocalMachine open_share(const MachineShare& share, bool cpus_are_chosen, const Resources& wanted);

/// All that a node of a cluster must be able to hold.
Resources for_one_rank(Resources wanted);

/// This machine, as far as `--cpus`, `--memory` and `--gpus` offer it. Throws InputError if they make no
/// sense, or a trial needs more.
LocalMachine offered_machine(std::optional<double> cpus, const HardwareOptions& hardware,
                             const Settings& settings);

/// The same for a `run` or `resume`. With agents to come, a machine that is to run no trial, or can run none,
/// has no devices.
LocalMachine machine_for_session(const SessionOptions& options, const Settings& settings);

}  // namespace perdure
