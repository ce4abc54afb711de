#pragma once

#include <atomic>
#include <cstdint>

namespace perdure::host {

/// Chooses ports for programs that bind them seconds later. They lie below the range from which Linux numbers
/// outgoing connections, and each process starts at a random place, so nobody is likely to take one
/// meanwhile.
class PortPicker {
 public:
  PortPicker();

  /// If none that it tries can be bound, the last of them, whose program will then say what is wrong.
  std::uint32_t next();

 private:
  std::atomic<std::uint32_t> cursor_;
};

}  // namespace perdure::host
