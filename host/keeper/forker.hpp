#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "host/channel.hpp"
#include "host/control.hpp"
#include "host/keeper/program.hpp"
#include "host/procfs.hpp"

namespace perdure::host {

class ForkerLost : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "the forker has ended"; }
};

/// A warm keeper's one lasting child: a copy of the warm parent, which forks each attempt and says how it
/// ended. See docs/protocol.md. Once it has gone, calls throw ForkerLost.
class Forker {
 public:
  struct End {
    int wait_status = 0;
    /// The kernel's high-water mark, in bytes.
    std::uint64_t most_resident = 0;
  };

  Forker(pid_t pid, UniqueFd socket);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const Channel& channel() const { return channel_; }

  /// As `start_program`. It gives up if `control` closes.
  Program start(const Order& order, UniqueFd trial_socket, int cgroup_entrance, const Channel& control);

  /// Does not wait.
  std::optional<End> hear_end();

 private:
  [[nodiscard]] UniqueFd open_again(const OpenDescriptor& file) const;

  pid_t pid_;
  Channel channel_;
  /// Attempts that shared one of these would move each other's place in it.
  std::vector<OpenDescriptor> files_being_read_;
};

}  // namespace perdure::host
