#pragma once

#include <functional>
#include <optional>
#include <perdure/schema/link.hpp>
#include <perdure/schema/process.hpp>
#include <perdure/schema/records.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// The only ways in which actors reach the world. Each has a real and a simulated implementation.
//
// Randomness needs no interface: every draw is a pure function of the seed, the trial and a purpose.
namespace perdure {

class Clock {
 public:
  virtual ~Clock() = default;

  /// Never goes back, and advances with the actor system's timers.
  [[nodiscard]] virtual Time now() const = 0;
};

/// Runs work that would block an actor.
class Executor {
 public:
  using Lane = std::uint64_t;

  /// These never wait for a thread that other lanes occupy. Any lower lane is a trial's id.
  static constexpr Lane journal_lane = ~Lane{0};
  static constexpr Lane searcher_lane = journal_lane - 1;
  static constexpr Lane sync_lane = journal_lane - 2;
  static constexpr Lane first_gpu_lane = Lane{1} << 63;

  virtual ~Executor() = default;

  /// Jobs in one lane run one at a time, in order; so a restarted actor's work follows its predecessor's.
  /// A job must not throw.
  virtual void post(Lane lane, std::function<void()> job) = 0;
};

class StorageError : public std::runtime_error {
 public:
  explicit StorageError(const std::string& message, bool no_space = false)
      : std::runtime_error(message), no_space_(no_space) {}

  [[nodiscard]] bool no_space() const { return no_space_; }

 private:
  bool no_space_;
};

/// No retry will help.
class DamagedJournalError : public StorageError {
 public:
  using StorageError::StorageError;
};

struct StoreWrite {
  std::string key;
  std::optional<std::string> value;  // Nothing erases the key.
};

/// An ordered map of bytes. Calls block, come one at a time but for `sync`, and throw StorageError.
class JournalStore {
 public:
  using Visitor = std::function<void(std::string_view key, std::string_view value)>;

  virtual ~JournalStore() = default;

  /// Comes before any other call, and again after a failure. Whatever can then be read is synced.
  virtual void open() = 0;

  /// All or nothing. On return the batch survives the death of this process; with `sync`, it and every
  /// earlier batch also survive power loss. After a failure it may or may not be there.
  virtual void write(const std::vector<StoreWrite>& batch, bool sync) = 0;

  /// On return every batch that was written before the call survives power loss. It may be called beside any
  /// other call, and does not hold up a write that is not to be synced.
  virtual void sync() = 0;

  /// Visits the keys in [first, last), in order.
  virtual void scan(std::string_view first, std::string_view last, const Visitor& visit) = 0;
};

/// Calls block and throw StorageError. Those for one trial come one at a time.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// Moves what the trial staged into place. On return it survives power loss. Safe to repeat.
  virtual CheckpointContent commit(const CheckpointId& id) = 0;

  /// What is wrong with a committed checkpoint, if anything. Throws if it cannot tell.
  virtual std::optional<std::string> find_damage(const CheckpointRecord& checkpoint) = 0;

  /// Removes a checkpoint, staged or committed, if it is there.
  virtual void remove(const CheckpointId& id) = 0;

  /// Takes a damaged checkpoint out of use, but keeps what is left of it.
  virtual void set_aside(const CheckpointId& id) = 0;

  /// Every checkpoint that is staged or committed.
  virtual std::vector<CheckpointId> list() = 0;
};

/// Runs attempts. No call blocks, and any thread may make one. Destroying it ends every process it started.
class Launcher {
 public:
  /// May be called from any thread, but never from inside a call to the launcher.
  using Listener = std::function<void(ProcessEvent)>;

  virtual ~Launcher() = default;

  /// The listener hears of the process in order, and `Exit` last, even if it cannot be started. After a
  /// `Report`, `Log` or `Saved` it hears nothing but `Exit` until `reply` is called. A `Transfer` that is
  /// under way is followed by one that is not, or by `Saved` or `Exit`.
  virtual void start(ProcessSpec spec, Listener listener) = 0;

  /// Does nothing if the process has exited.
  virtual void reply(const AttemptKey& key, ProcessReply reply) = 0;

  /// SIGTERM, and SIGKILL after `grace`; with no grace, SIGKILL alone. A later call can only hasten the end.
  virtual void terminate(const AttemptKey& key, Duration grace) = 0;
};

class Devices {
 public:
  virtual ~Devices() = default;

  /// What this node offers to trials.
  [[nodiscard]] virtual NodeInfo inventory() const = 0;

  /// Shows `ours` to the user's other searches on this host, then reads their entries, and then the device.
  /// Of two searches that claim the same memory, at least one therefore sees the other. An entry ends with
  /// its search. Blocks; calls for one device come one at a time. A failure is told in the reading, not
  /// thrown.
  virtual GpuSight look(const std::string& uuid, const LedgerEntry& ours) = 0;

  /// A TCP port that nothing on the node uses, and another each time. Does not block.
  virtual std::uint32_t free_port() = 0;
};

/// Carries messages between the head and its nodes. It may delay, drop or repeat any of them.
class NodeLink {
 public:
  virtual ~NodeLink() = default;

  /// Each replaces the receiver before it.
  virtual void attach_head(std::function<void(ToHead)> receive) = 0;
  virtual void attach_node(const std::string& node, std::function<void(ToNode)> receive) = 0;

  virtual void send(ToHead message) = 0;
  virtual void send(const std::string& node, ToNode message) = 0;
};

}  // namespace perdure
