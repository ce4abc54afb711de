#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <perdure/experiment.hpp>

#include "actors/context.hpp"
#include "host/local_link.hpp"
#include "host/local_machine.hpp"
#include "host/process_launcher.hpp"

namespace perdure {

struct LocalWorldOptions {
  RunLayout layout;
  std::filesystem::path working_directory{};
  std::filesystem::path keeper{};
  /// Without devices, it runs no trial.
  LocalMachine machine{};
  std::uint64_t run_tag = 0;
  /// When set, trials are threads that call this, and not processes.
  StepFunction in_process{};
  /// If set, it is called before each change to the journal or the checkpoints. See `RunLock::fence`.
  std::function<void()> fence{};
};

/// What a launcher needs to run trials on the machine.
LauncherOptions launcher_options_for(const LocalMachine& machine, std::filesystem::path keeper,
                                     std::uint64_t run_tag);

/// The real seams of one session on this machine.
///
/// The destructor ends every trial and joins every thread. Those threads send to actors, so destroy this
/// after the session has ended and before the actor system.
class LocalWorld {
 public:
  explicit LocalWorld(LocalWorldOptions options);

  [[nodiscard]] World world();

 private:
  RunLayout layout_;
  std::filesystem::path working_directory_;
  std::unique_ptr<Clock> clock_;
  LocalMachine machine_;
  std::unique_ptr<JournalStore> journal_;
  std::unique_ptr<CheckpointStore> checkpoints_;
  LocalLink link_;
  // Last, since their threads use the rest.
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<Launcher> launcher_;
};

}  // namespace perdure
