#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Each returns the exit status, and throws InputError.
namespace perdure {

struct VerifyOptions {
  std::filesystem::path directory;
  bool repair = false;
};

int verify_run(const VerifyOptions& options);

struct PruneOptions {
  std::filesystem::path directory;
  bool dry_run = false;
  std::vector<std::string> sets;
};

int prune_run(const PruneOptions& options);

}  // namespace perdure
