#pragma once

#include <sys/types.h>

#include <filesystem>

#include "host/channel.hpp"
#include "host/process_tag.hpp"

namespace perdure::host {

struct SocketPair {
  UniqueFd ours;
  UniqueFd theirs;
};

/// Throws std::system_error.
SocketPair make_socket_pair();

/// A keeper that waits for its order.
struct SpawnedKeeper {
  /// 0 for a warm one, which is not our child.
  pid_t pid;
  ProcessTag tag;
  Channel control;

  [[nodiscard]] bool is_warm() const { return pid == 0; }
};

/// Starts a keeper in a session of its own, with the trial's end of its socket. Throws std::system_error.
SpawnedKeeper spawn_keeper(const std::filesystem::path& program, ProcessTag tag,
                           const UniqueFd& trial_socket);

}  // namespace perdure::host
