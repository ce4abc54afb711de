#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <perdure/schema/common.hpp>
#include <sstream>
#include <utility>

namespace perdure {

/// Where things are in a run directory. Names come from ids alone, and the journal stores no path, so a run
/// can be moved.
class RunLayout {
 public:
  using Path = std::filesystem::path;

  explicit RunLayout(Path root) : root_(std::move(root)) {}

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path lock() const { return root_ / "lock"; }
  [[nodiscard]] Path journal() const { return root_ / "journal"; }
  [[nodiscard]] Path checkpoints() const { return root_ / "checkpoints"; }
  [[nodiscard]] Path staging() const { return root_ / "staging"; }
  [[nodiscard]] Path damaged() const { return root_ / "damaged"; }
  [[nodiscard]] Path shared() const { return root_ / "shared"; }
  [[nodiscard]] Path trials() const { return root_ / "trials"; }
  [[nodiscard]] Path cluster() const { return root_ / "cluster"; }
  [[nodiscard]] Path orders() const { return root_ / "orders"; }
  [[nodiscard]] Path tensorboard() const { return root_ / "tensorboard"; }
  [[nodiscard]] Path join_file() const { return root_ / "join.json"; }

  [[nodiscard]] Path checkpoint(const CheckpointId& id) const { return checkpoints() / name(id); }
  [[nodiscard]] Path staged(const CheckpointId& id) const { return staging() / name(id); }
  [[nodiscard]] Path trial(TrialId id) const { return trials() / std::to_string(id); }

  /// Each rank of a gang saves into a folder of its own inside the checkpoint, and the commit merges them.
  static Path ranks_in(const Path& checkpoint) { return checkpoint / ".ranks"; }
  static Path rank_in(const Path& checkpoint, std::uint32_t rank) {
    return ranks_in(checkpoint) / std::to_string(rank);
  }

  /// A trial that is started over gets a new folder, so that it does not find its own old checkpoints.
  [[nodiscard]] Path trial_dir(TrialId id, std::uint32_t restarts) const {
    return trial(id) / (restarts == 0 ? "work" : fmt::format("work-{}", restarts + 1));
  }
  [[nodiscard]] Path log(const AttemptKey& key) const { return attempt_file(key, "log"); }
  [[nodiscard]] Path params_file(const AttemptKey& key) const { return attempt_file(key, "params.json"); }

  static std::string name(const CheckpointId& id) {
    return fmt::format("{}.{}.{}", id.trial, id.attempt, id.sequence);
  }

  /// The id of a staged or committed checkpoint, or of a rank's folder in one; nothing if the path is not
  /// named so.
  static std::optional<CheckpointId> checkpoint_at(const Path& path) {
    const auto whole = path.parent_path().parent_path();
    if (path.parent_path() == ranks_in(whole)) return checkpoint_at(whole);
    CheckpointId id;
    char dot = 0;
    std::istringstream(path.filename()) >> id.trial >> dot >> id.attempt >> dot >> id.sequence;
    if (name(id) != path.filename()) return std::nullopt;
    return id;
  }

  /// The number of the attempt that a file in a trial's folder belongs to, or 0.
  static std::uint32_t attempt_at(const Path& path) {
    constexpr std::string_view prefix = "attempt-";
    const std::string name = path.filename();
    std::uint32_t number = 0;
    if (name.starts_with(prefix)) std::istringstream(name.substr(prefix.size())) >> number;
    return number;
  }

 private:
  [[nodiscard]] Path attempt_file(const AttemptKey& key, std::string_view suffix) const {
    const auto rank = key.rank == 0 ? "" : fmt::format("-rank-{}", key.rank);
    return trial(key.trial) / fmt::format("attempt-{}{}.{}", key.attempt, rank, suffix);
  }

  Path root_;
};

}  // namespace perdure
