#pragma once

#include <filesystem>

namespace perdure {

struct InitOptions {
  std::filesystem::path directory{};
  bool schema_only = false;
};

/// Writes all of its files or none, and replaces none.
int write_starter(const InitOptions& options);

}  // namespace perdure
