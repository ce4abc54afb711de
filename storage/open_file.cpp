#include "storage/open_file.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "storage/files.hpp"

namespace perdure {

OpenFile::OpenFile(std::filesystem::path path, int flags, mode_t mode)
    : path_(std::move(path)), fd_(::open(path_.c_str(), O_CLOEXEC | flags, mode)) {
  if (fd_ < 0) fail((flags & O_EXCL) != 0 ? "create" : "open");
}

OpenFile::~OpenFile() {
  if (fd_ >= 0) ::close(fd_);
}

std::size_t OpenFile::read(char* buffer, std::size_t size) const {
  while (true) {
    const auto count = ::read(fd_, buffer, size);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail("read");
  }
}

void OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = ::write(fd_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool OpenFile::reflink(const OpenFile& original) const {
  return ::ioctl(fd_, FICLONE, original.fd_) == 0;
}

void OpenFile::write_back(off_t window) const {
  constexpr off_t lead = 3;
  ::sync_file_range(fd_, window * writeback_window, writeback_window, SYNC_FILE_RANGE_WRITE);
  if (window < lead) return;
  const int result = ::sync_file_range(fd_, (window - lead) * writeback_window, writeback_window,
                                       SYNC_FILE_RANGE_WAIT_BEFORE);
  // A failed write is reported only once, so `sync` would not hear of it.
  if (result != 0 && (errno == EIO || is_out_of_space(last_system_error()))) fail("sync");
}

void OpenFile::sync() const {
  // Some network and FUSE file systems cannot sync a directory, and need not.
  if (::fsync(fd_) != 0 && errno != EINVAL) fail("sync");
}

void OpenFile::close() {
  if (::close(std::exchange(fd_, -1)) != 0) fail("write");
}

void OpenFile::fail(std::string_view action) const {
  throw_file_error(action, path_, last_system_error());
}

}  // namespace perdure
