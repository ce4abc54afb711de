#pragma once

#include <iostream>
#include <stdexcept>

namespace perdure {

/// For a command whose work is what it prints: on a full disk, that must not pass for success.
inline void finish_output() {
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace perdure
