#pragma once

#include <filesystem>
#include <optional>
#include <perdure/schema/transfer.hpp>
#include <string>

#include "cluster/files/local_files.hpp"
#include "messages/rotated_log.hpp"

namespace perdure::cluster {

/// How much of one log the head has. The keeper renames a full log to NAME.1, and so does the head once it
/// has all of that file.
class LogCursor {
 public:
  LogCursor(const AttemptKey& key, std::filesystem::path path) : key_(key), path_(std::move(path)) {}

  /// What to send next, if anything. Appends its bytes, at most `most`. Throws StorageError.
  std::optional<LogPiece> next(std::uint64_t most, std::string& bytes);

  /// `size` is the head's answer to that piece.
  void advance(const LogPiece& piece, std::uint64_t size);

  void remove_files() const;

 private:
  [[nodiscard]] std::filesystem::path older() const { return rotated_log(path_); }
  [[nodiscard]] bool is_open(const std::filesystem::path& path) const;

  AttemptKey key_;
  std::filesystem::path path_;
  std::optional<PlainFile> file_;
  std::uint64_t offset_ = 0;
};

}  // namespace perdure::cluster
