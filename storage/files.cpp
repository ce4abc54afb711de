#include "storage/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace perdure {
namespace {

namespace fs = std::filesystem;

constexpr off_t writeback_window = off_t{8} << 20U;

class OpenFile {
 public:
  /// For reading, unless the flags say otherwise.
  OpenFile(const fs::path& path, int flags)
      : path_(path), fd_(::open(path.c_str(), O_CLOEXEC | flags, DEFFILEMODE)) {
    if (fd_ < 0) fail("open");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { ::close(fd_); }

  /// Starts writing that window to the disk, and waits for one a little before it. The whole file at once
  /// would fill the disk's queue, and every other sync would wait behind it.
  void write_back(off_t window) const {
    constexpr off_t lead = 3;
    ::sync_file_range(fd_, window * writeback_window, writeback_window, SYNC_FILE_RANGE_WRITE);
    if (window < lead) return;
    const int result = ::sync_file_range(fd_, (window - lead) * writeback_window, writeback_window,
                                         SYNC_FILE_RANGE_WAIT_BEFORE);
    // A failed write is reported only once, so `sync` would not hear of it.
    if (result != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) fail("sync");
  }

  void sync() const {
    // Some network and FUSE file systems cannot sync a directory, and need not.
    if (::fsync(fd_) != 0 && errno != EINVAL) fail("sync");
  }

  std::size_t read(char* buffer, std::size_t size) const {
    while (true) {
      const auto count = ::read(fd_, buffer, size);
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR) fail("read");
    }
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto count = ::write(fd_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail("write");
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

 private:
  [[noreturn]] void fail(std::string_view action) const {
    throw_file_error(action, path_, {errno, std::generic_category()});
  }

  fs::path path_;
  int fd_;
};

/// Whether this user could have made the directory: it is no mount point, and its parent is open to them.
bool could_be_new(const fs::path& directory) {
  const auto parent = directory.parent_path();
  struct stat inner{};
  struct stat outer{};
  return parent != directory && ::access(parent.c_str(), R_OK | W_OK) == 0 &&
         ::stat(directory.c_str(), &inner) == 0 && ::stat(parent.c_str(), &outer) == 0 &&
         inner.st_dev == outer.st_dev;
}

}  // namespace

FileError::FileError(const std::string& message, std::error_code code)
    : StorageError(message, code.value() == ENOSPC || code.value() == EDQUOT), code_(code) {}

void throw_file_error(std::string_view action, const fs::path& path, std::error_code error) {
  throw FileError(fmt::format("cannot {} {}: {}", action, path.string(), error.message()), error);
}

bool path_exists(const fs::path& path) {
  std::error_code error;
  const auto status = fs::symlink_status(path, error);
  if (!fs::status_known(status)) throw_file_error("look at", path, error);
  return fs::exists(status);
}

std::vector<fs::path> list_directory(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator item(directory, error), end; !error && item != end; item.increment(error)) {
    paths.push_back(item->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) throw_file_error("list", directory, error);
  std::ranges::sort(paths, {}, &fs::path::native);
  return paths;
}

void sync_directory(const fs::path& directory) {
  OpenFile(directory, O_DIRECTORY).sync();
}

void sync_if_there(const fs::path& path) {
  try {
    OpenFile(path, 0).sync();
  } catch (const FileError& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
}

void create_durable_directory(const fs::path& directory) {
  make_folders(directory);
  std::error_code error;
  auto path = fs::canonical(directory, error);
  if (error) throw_file_error("look at", directory, error);
  // Even those that were there: whoever made them may not have synced them.
  for (; could_be_new(path); path = path.parent_path()) sync_directory(path.parent_path());
}

void overwrite_file(const fs::path& file, std::string_view bytes) {
  OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW).write(bytes);
}

void extend_file(const fs::path& file, std::string_view bytes) {
  OpenFile(file, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW).write(bytes);
}

void move_path(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0)
    throw_file_error("create", to, {errno, std::generic_category()});
}

void make_folders(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw_file_error("create", directory, error);
}

void copy_folder(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  if (error) throw_file_error(fmt::format("copy {} to", from.string()), to, error);
}

std::string read_whole_file(const fs::path& file) {
  std::string bytes;
  read_in_pieces(file, false, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void read_in_pieces(const fs::path& file, bool sync, const std::function<void(std::string_view)>& consume) {
  const OpenFile source(file, 0);
  constexpr std::size_t piece_size = std::size_t{1} << 17U;
  const auto buffer = std::make_unique_for_overwrite<std::array<char, piece_size>>();
  off_t done = 0;
  off_t windows = 0;
  while (const auto count = source.read(buffer->data(), piece_size)) {
    // The disk writes while this thread reads.
    if (sync && done >= windows * writeback_window) source.write_back(windows++);
    consume({buffer->data(), count});
    done += static_cast<off_t>(count);
  }
  if (sync) source.sync();
}

}  // namespace perdure
