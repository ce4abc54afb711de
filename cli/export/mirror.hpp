#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "cli/queries/followed_run.hpp"
#include "host/repeater.hpp"

namespace perdure {

/// Keeps a live run's TensorBoard files current. It reads the journal as any query does, on a thread of its
/// own, so no trial waits for it and nothing that goes wrong here harms the run.
class TensorBoardMirror {
 public:
  TensorBoardMirror(RunLayout layout, std::function<void(const std::string&)> on_problem);
  TensorBoardMirror(const TensorBoardMirror&) = delete;
  TensorBoardMirror& operator=(const TensorBoardMirror&) = delete;
  /// Writes what is left.
  ~TensorBoardMirror();

 private:
  void catch_up();
  void write_changes();

  RunLayout layout_;
  std::function<void(const std::string&)> on_problem_;
  bool has_complained_ = false;
  std::optional<FollowedRun> run_;
  std::uint64_t written_up_to_ = 0;
  std::chrono::steady_clock::time_point due_;
  std::optional<host::Repeater> rounds_;
};

}  // namespace perdure
