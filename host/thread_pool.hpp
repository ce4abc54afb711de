#pragma once

#include <cstddef>
#include <memory>

#include "messages/seams.hpp"

namespace perdure {

/// Their work is mostly waiting for disks, so the number does not follow the CPUs.
inline constexpr std::size_t max_trial_threads = 8;

/// Trials' lanes share `max_trial_threads`, and no other lane waits for a thread. Threads are started as they
/// are needed. The destructor runs every queued job, including those that jobs post meanwhile.
std::unique_ptr<Executor> make_thread_pool();

}  // namespace perdure
