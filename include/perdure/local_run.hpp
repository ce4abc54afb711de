#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <perdure/run_handle.hpp>
#include <string>
#include <vector>

// The CMake target perdure::runtime defines this as the path of its own `perdure-keeper`.
#ifndef PERDURE_KEEPER
#define PERDURE_KEEPER ""
#endif

namespace perdure {

struct LocalRunOptions {
  /// The run directory, as the command line makes it. If it holds a run, `start` continues that.
  std::filesystem::path directory{};

  /// What the run's trials may take together. By default, all that this process may use.
  std::optional<double> cpus{};

  /// Where `settings.command` runs.
  std::filesystem::path working_directory = ".";

  /// The `perdure-keeper` program, which only `settings.command` needs. By default the one that this program
  /// was built against, or else the one beside this program.
  std::filesystem::path keeper{};

  /// The bytes of host memory that the run's trials may hold together. By default, what the machine or this
  /// process's cgroup allows, less a reserve.
  std::optional<std::uint64_t> memory{};

  /// The GPUs that they may use: indices among those that CUDA_VISIBLE_DEVICES shows, or UUIDs. By default,
  /// all of them. `resources.gpus` says how many each trial gets.
  std::vector<std::string> gpus{};

  /// Hears the lines that `perdure run` prints before a session: of files that the journal had lost track of,
  /// and of shared objects that are copied, changed or mended. `start` calls it, so it must not call the run.
  std::function<void(const std::string& line)> on_notice{};
};

/// A run on this machine, whose actors live in the host's system. That system must outlive it, and may hold
/// any number of runs.
///
/// `start`, `wait` and the destructor block, so call them from neither a callback nor an event-based actor.
/// Each of them also releases the lock, threads and processes of a session that has ended.
/// `start` also throws InputError if the directory cannot be used, there is nothing to run or no trial could
/// ever get its resources, and std::runtime_error if its journal cannot be read.
class LocalRun : public RunHandle {
 public:
  /// Touches no file. Throws InputError if the options make no sense, or the system has the deterministic
  /// scheduler.
  LocalRun(caf::actor_system& system, Experiment experiment, LocalRunOptions options,
           const char* packaged_keeper = PERDURE_KEEPER);

  /// Interrupts the session at once, and waits for it.
  ~LocalRun() override;

  /// Returns once the session has ended and nothing of it is left. Throws InputError before the first
  /// `start`.
  SessionEnd wait();

 private:
  void start_session(const Resume& resume) override;

  struct Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace perdure
