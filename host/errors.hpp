#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace perdure::host {

/// The exception's text is `what`, a colon, and the system's words for the error.
[[noreturn]] inline void throw_system_error(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

inline bool means_disk_full(int error) {
  return error == ENOSPC || error == EDQUOT;
}

/// NFS takes a write that the disk or the quota has no room for, and says so only when a descriptor of the
/// file is closed. Returns that error or 0, and leaves `fd` open.
inline int deferred_write_error(int fd) {
  const int twin = ::fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return twin >= 0 && ::close(twin) != 0 ? errno : 0;
}

}  // namespace perdure::host
