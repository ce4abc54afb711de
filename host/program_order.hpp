#pragma once

#include <perdure/schema/process.hpp>

#include "host/control.hpp"
#include "host/process_launcher.hpp"

// What a trial's program is started with.
namespace perdure::host {

/// The variable that names an attempt's GPUs.
inline constexpr std::string_view visible_devices_variable = "CUDA_VISIBLE_DEVICES";

Order order_for(const ProcessSpec& spec, const LauncherOptions& options);

/// The variables that differ between the attempts of one warm parent.
NamedTexts own_variables_of(const ProcessSpec& spec);

/// A rank whose files differ from a lower rank's of the same name has its own view of the checkpoint.
ProcessSpec with_own_checkpoint(ProcessSpec spec);

}  // namespace perdure::host
