#pragma once

#include <filesystem>
#include <optional>
#include <perdure/run_state.hpp>
#include <string>
#include <string_view>

#include "host/run_lock.hpp"
#include "messages/layout.hpp"
#include "policy/session.hpp"
#include "storage/shared_plan.hpp"

namespace perdure {

/// What a refusal says differently to a person at the command line and to a host program.
struct RefusalWording {
  std::string (*quote)(std::string_view path);
  /// Completes "start another search ...".
  std::string_view elsewhere;
};

/// A directory that a session is about to run in. Nothing in it changes before `claim_for`, so a refusal
/// leaves no trace. Refusals are InputErrors.
class DirectoryClaim {
 public:
  /// Takes the lock if there is one, and reads what the directory holds.
  DirectoryClaim(std::filesystem::path typed, RefusalWording wording, LockListeners listeners = {});

  [[nodiscard]] const std::filesystem::path& typed() const { return typed_; }
  [[nodiscard]] const RunLayout& layout() const { return layout_; }

  /// Null if there is no run here yet.
  [[nodiscard]] const Definition* definition() const { return definition_ ? &*definition_ : nullptr; }

  /// Creates the directory if need be, and hands over its lock. It stores the shared objects of `next`, whose
  /// paths are relative to `base`, and records them in it.
  RunLock claim_for(Definition& next, const std::filesystem::path& base, const SharedWatcher& watcher);

 private:
  RunLock claim(const SharedWatcher& watcher);
  [[nodiscard]] std::string quoted() const { return wording_.quote(typed_.native()); }
  [[nodiscard]] std::filesystem::path resolved() const;
  [[nodiscard]] std::optional<Definition> read_definition() const;
  void lock_or_refuse();
  void refuse_foreign_files() const;
  void refuse_missing_checkpoints(const RunState& state) const;
  void clear_strays(const RunState& state, const SharedWatcher& watcher) const;

  std::filesystem::path typed_;
  RefusalWording wording_;
  LockListeners listeners_;
  RunLayout layout_;
  std::optional<RunLock> lock_;
  std::optional<Definition> definition_;
};

/// Throws StorageError for a full disk, which is an interruption, and otherwise InputError.
[[noreturn]] void refuse_directory(const std::filesystem::path& directory, std::error_code error,
                                   const RefusalWording& wording);

}  // namespace perdure
