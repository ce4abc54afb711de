#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// Running Slurm's commands, which unlike its library work across its releases.
namespace perdure::cluster {

class SlurmError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// This process's, as NAME=VALUE.
std::vector<std::string> inherited_environment();

/// Empty if it is not set.
std::string slurm_variable(const char* name);

/// A command in a session of its own, which a terminal's signals do not reach. The destructor kills it.
class SlurmProcess {
 public:
  /// Throws SlurmError.
  SlurmProcess(std::vector<std::string> command, std::vector<std::string> environment,
               const std::string& input_file, int output, int errors);
  SlurmProcess(const SlurmProcess&) = delete;
  SlurmProcess& operator=(const SlurmProcess&) = delete;
  ~SlurmProcess();

  /// As a shell gives it. Nothing while it runs.
  std::optional<int> exit_status();
  std::optional<int> wait_until(std::chrono::steady_clock::time_point deadline);
  void signal(int number);

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// Returns what the command prints, with times in seconds since 1970. Throws SlurmError if it fails or hangs.
std::string ask_slurm(const std::vector<std::string>& command,
                      std::chrono::seconds patience = std::chrono::seconds(60));

}  // namespace perdure::cluster
