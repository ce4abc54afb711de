#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/run/commands.hpp"

namespace perdure {

struct AgentOptions {
  std::filesystem::path join_file{};
  std::optional<double> cpus{};
  HardwareOptions hardware{};
  std::optional<std::filesystem::path> work_directory{};
  std::optional<std::string> name{};
  std::optional<std::string> address{};
  bool copy = false;
  bool no_wait = false;
};

/// Returns the exit status. Throws InputError if this agent can be of no use to the run.
int run_agent(const AgentOptions& options);

}  // namespace perdure
