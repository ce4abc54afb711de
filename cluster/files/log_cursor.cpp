#include "cluster/files/log_cursor.hpp"

#include <fcntl.h>

#include <algorithm>

namespace perdure::cluster {

std::optional<LogPiece> LogCursor::next(std::uint64_t most, std::string& bytes) {
  // In this order, a rename between the two skips no file.
  if (!file_) {
    if (stamp_of(path_)) file_.emplace(path_, O_RDONLY);
    if (stamp_of(older())) file_.emplace(older(), O_RDONLY);
  }
  if (!file_) return std::nullopt;
  // Before the size is taken, as the keeper writes to a file until it renames it.
  const bool is_full = !is_open(path_);
  const auto size = file_->stamp().size;
  if (offset_ >= size && !is_full) return std::nullopt;
  if (offset_ >= size) return LogPiece{.key = key_, .offset = offset_, .rotate = true};
  std::string news;
  std::ignore = file_->append_to(news, offset_, std::min(most, size - offset_));
  bytes += news;
  return LogPiece{.key = key_, .offset = offset_, .length = news.size()};
}

void LogCursor::advance(const LogPiece& piece, std::uint64_t size) {
  offset_ = size;
  if (!piece.rotate || size > 0) return;
  if (is_open(older())) discard_tree(older());
  file_.reset();
}

void LogCursor::remove_files() const {
  discard_tree(older());
  discard_tree(path_);
}

bool LogCursor::is_open(const std::filesystem::path& path) const {
  const auto stamp = stamp_of(path);
  return stamp && stamp->inode == file_->stamp().inode;
}

}  // namespace perdure::cluster
