#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace perdure {

/// A descriptor whose failures are FileErrors that name the file.
class OpenFile {
 public:
  /// For reading, unless the flags say otherwise.
  explicit OpenFile(std::filesystem::path path, int flags = 0, mode_t mode = DEFFILEMODE);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// Zero at the end.
  std::size_t read(char* buffer, std::size_t size) const;
  void write(std::string_view bytes) const;

  /// Shares the original's blocks until either file changes, where the file system can.
  [[nodiscard]] bool reflink(const OpenFile& original) const;

  static constexpr off_t writeback_window = off_t{8} << 20U;

  /// Starts writing that window to the disk, and waits for one a little before it. The whole file at once
  /// would fill the disk's queue, and every other sync would wait behind it.
  void write_back(off_t window) const;
  void sync() const;

  /// NFS reports a failed write only here.
  void close();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int fd_;
};

}  // namespace perdure
