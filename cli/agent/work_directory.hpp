#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "host/run_lock.hpp"

namespace perdure {

/// A folder that one agent has to itself. Refusals are InputErrors.
class WorkDirectory {
 public:
  static WorkDirectory claim(const std::filesystem::path& chosen);

  /// The first that is free of this user's for the run and the node's name, on the local disk. An agent that
  /// is started again therefore finds its predecessor's.
  static WorkDirectory claim_default(const std::string& run_id, const std::string& name);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::uint64_t run_tag() const { return lock_.run_tag(); }

  /// Stands for the host, the folder and the name, and is the same whenever an agent has these again.
  [[nodiscard]] std::string identity(const std::string& name) const;

  /// Creates it if need be. No two runs share one.
  [[nodiscard]] std::filesystem::path folder_for(const std::string& run_id) const;

  /// Once no process is left. Returns where something of which there is no other copy has stayed.
  [[nodiscard]] std::optional<std::filesystem::path> clean(const std::string& run_id) const;

 private:
  WorkDirectory(std::filesystem::path root, RunLock lock, bool is_default)
      : root_(std::move(root)), lock_(std::move(lock)), is_default_(is_default) {}

  std::filesystem::path root_;
  RunLock lock_;
  bool is_default_;
};

}  // namespace perdure
