#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/watch/commands.hpp"

// `run` and `resume`. They return the exit status, and throw InputError before changing anything.
namespace perdure {

/// `--memory` and `--gpus`, as typed.
struct HardwareOptions {
  std::optional<std::string> memory{};
  std::optional<std::string> gpus{};
};

struct ClusterOptions {
  std::optional<std::string> listen{};
  bool slurm = false;
  bool requeue = false;
  bool copy = false;

  [[nodiscard]] bool has_agents() const { return listen || slurm; }
};

struct SessionOptions {
  std::optional<double> cpus{};
  HardwareOptions hardware{};
  std::vector<std::string> sets{};
  std::optional<std::filesystem::path> faults{};
  ClusterOptions cluster{};
  DisplayOptions display{};
};

/// What to do with the trials of earlier sessions.
struct LeftoverOptions {
  bool errored = false;
  bool restart_errored = false;
  bool skip_unfinished = false;
};

struct RunOptions {
  std::filesystem::path file{};
  std::optional<std::filesystem::path> directory{};
  bool new_sibling = false;
  LeftoverOptions leftovers{};
  SessionOptions session{};
};

struct ResumeOptions {
  std::filesystem::path directory{};
  LeftoverOptions leftovers{};
  std::vector<std::uint64_t> trials{};
  SessionOptions session{};
};

int run_search(const RunOptions& options);
int resume_search(const ResumeOptions& options);

}  // namespace perdure
