#pragma once

#include <filesystem>
#include <memory>
#include <perdure/run_state.hpp>
#include <span>
#include <string>
#include <vector>

#include "messages/layout.hpp"

namespace perdure::cluster {

/// The head's side of every transfer, for one session. Thread-safe.
class FileServer {
 public:
  /// `folder` is the experiment's. Throws StorageError.
  FileServer(RunLayout layout, const std::filesystem::path& folder, const Definition& definition);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer();

  /// What the user should know, in whole sentences.
  [[nodiscard]] std::vector<std::string> notes() const;

  /// To be called from the session's `on_commit`, so that it knows which checkpoints are awaited.
  void on_commit(std::span<const Event> events, const RunState& state);

  /// A `Serve`.
  std::string serve(const std::string& node, const std::string& question);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perdure::cluster
