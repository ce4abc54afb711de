#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "cluster/files/copy_cache.hpp"
#include "cluster/files/log_shipper.hpp"
#include "messages/seams.hpp"

namespace perdure::cluster {

/// What the attempts of one agent have in common.
struct CopyingServices {
  Launcher& processes;
  CopyCache& copies;
  /// Null if the run directory is shared, and only the experiment's folder is copied.
  LogShipper* logs;
  RunLayout layout;
  std::function<void(const std::string&)> say;
};

/// One process, with the transfers before it starts and after it saves. `run` makes them, and alone calls the
/// listener. Any thread may make the other calls, which do not block.
class CopyingAttempt {
 public:
  CopyingAttempt(const CopyingServices& services, ProcessSpec spec, Launcher::Listener listener)
      : services_(services), key_(spec.key), spec_(std::move(spec)), listener_(std::move(listener)) {}

  /// Returns once the listener has heard `Exit`, or after `abandon`.
  void run();

  /// Tells the listener that it cannot start, in place of `run`.
  void refuse(const std::string& why);

  void reply(ProcessReply reply);
  void terminate(Duration grace);

  /// The listener hears no more. Leaves the process to the launcher's destructor.
  void abandon();

  [[nodiscard]] const AttemptKey& key() const { return key_; }
  [[nodiscard]] bool has_ended() const { return ended_; }

 private:
  [[nodiscard]] bool has_own_disk() const { return services_.logs != nullptr; }

  /// Each returns the end that it leads to, if it fails.
  std::optional<Exit> fetch_files();
  std::optional<Exit> upload_checkpoint(ProcessEvent saved);

  void fetch(const TreeName& name);
  bool start_process();
  void hear(ProcessEvent event);
  /// Returns the process's `Exit`.
  ProcessEvent relay_events();
  ProcessEvent next_event();
  [[nodiscard]] Exit failure(const std::string& action, const std::exception& error) const;
  void tidy_up();
  void tell(ProcessEvent event);

  const CopyingServices& services_;
  AttemptKey key_;
  ProcessSpec spec_;
  Launcher::Listener listener_;
  std::vector<CopyCache::Hold> inputs_;
  CopyCache::Hold last_saved_;
  std::filesystem::path last_sent_;

  /// A transfer is called off when there is no process left that it could serve.
  std::stop_source transfer_;
  std::stop_source abandoned_;
  std::atomic<bool> ended_ = false;

  std::mutex mutex_;
  std::condition_variable_any heard_;
  std::deque<ProcessEvent> events_;
  std::filesystem::path save_directory_;
  bool started_ = false;
};

}  // namespace perdure::cluster
