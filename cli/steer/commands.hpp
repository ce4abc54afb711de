#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

// `pause`, `stop` and `retry`. They return the exit status, and throw InputError if nothing was changed.
namespace perdure {

struct SteerOptions {
  std::filesystem::path directory{};
  std::vector<std::uint64_t> trials{};
  bool now = false;
  bool wait = false;
};

int pause_trials(const SteerOptions& options);
int stop_trials(const SteerOptions& options);
int retry_trials(const SteerOptions& options);

}  // namespace perdure
