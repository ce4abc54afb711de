#pragma once

#include <perdure/schema/process.hpp>

#include "host/control.hpp"
#include "host/process_launcher.hpp"

// What a trial's program is started with.
namespace perdure::host {

Order order_for(const ProcessSpec& spec, const LauncherOptions& options);

/// A rank whose files differ from a lower rank's of the same name has its own view of the checkpoint.
ProcessSpec with_own_checkpoint(ProcessSpec spec);

}  // namespace perdure::host
