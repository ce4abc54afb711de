#pragma once

#include <perdure/schema/process.hpp>

namespace perdure {

inline bool is_clean_exit(const Exit& exit) {
  return exit.kind == ExitKind::exited && exit.code == 0;
}

}  // namespace perdure
