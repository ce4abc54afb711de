#include "host/run_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>

#include "host/errors.hpp"
#include "host/run_lease.hpp"
#include "host/text.hpp"
#include "messages/seams.hpp"

namespace perdure {
namespace {

struct flock whole_file_lock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

[[noreturn]] void throw_lock_error(const char* verb, const std::filesystem::path& file) {
  const int error = errno;
  const bool unsupported = error == ENOLCK || error == ENOSYS || error == EOPNOTSUPP;
  host::throw_system_error(error, fmt::format("cannot {} {}{}", verb, file.string(),
                                              unsupported ? " (keep runs on a file system with locks)" : ""));
}

/// The name only improves messages, so failing to write it, as on a full disk, is no reason not to run.
void write_holder(int file, const host::LeaseHolder& self) {
  const auto line = self.description() + '\n';
  if (::ftruncate(file, 0) != 0) return;
  [[maybe_unused]] const auto written = ::pwrite(file, line.data(), line.size(), 0);
}

std::filesystem::path lease_beside(std::filesystem::path lock_file) {
  return lock_file += ".lease";
}

std::uint64_t identity_of(const struct stat& status) {
  // Spread out, so that near inodes on near devices do not cancel.
  const std::uint64_t device = status.st_dev * 0xbf58476d1ce4e5b9;
  return device ^ status.st_ino;
}

bool take_kernel_lock(int fd, const std::filesystem::path& file) {
  // Unlike a classic lock, this kind is not dropped when the same process closes the file elsewhere.
  auto lock = whole_file_lock();
  if (::fcntl(fd, F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_lock_error("lock", file);
  return false;
}

/// A file server keeps the locks of a host that has died until it gives up on that host, which NFS does after
/// 90 seconds. A lease that stands still shows that this is worth waiting for.
bool outwait_dead_host(int fd, const std::filesystem::path& file, const host::LeaseHolder& self,
                       const std::function<void(const std::string&)>& on_wait) {
  constexpr int most_seconds = 120;
  const auto lease = host::foreign_lease(lease_beside(file), self);
  if (!lease || !lease->holder) return false;
  if (on_wait)
    on_wait(fmt::format("Checking whether {} still holds the lock.", lease->holder->description()));
  for (int second = 0; second < most_seconds; ++second) {
    if (host::is_renewed_within(lease_beside(file), *lease, std::chrono::seconds(1))) return false;
    if (take_kernel_lock(fd, file)) return true;
  }
  return false;
}

}  // namespace

std::optional<RunLock> RunLock::try_acquire(const std::filesystem::path& file, LockListeners listeners) {
  UniqueFd fd(::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!fd) throw_lock_error("open", file);
  struct stat status{};
  if (::fstat(fd.get(), &status) != 0) throw_lock_error("examine", file);
  const auto self = host::LeaseHolder::this_process(identity_of(status));
  if (!take_kernel_lock(fd.get(), file) && !outwait_dead_host(fd.get(), file, self, listeners.on_wait))
    return std::nullopt;
  auto lease = host::RunLease::take(lease_beside(file), {self, listeners.on_superseded, listeners.on_wait});
  if (!lease) return std::nullopt;
  write_holder(fd.get(), self);
  return RunLock(std::move(fd), std::move(lease), self.lock_id);
}

bool RunLock::is_held(const std::filesystem::path& file, std::string* stale_lease) {
  const UniqueFd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) return false;
  auto lock = whole_file_lock();
  if (::fcntl(fd.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) return true;
  return host::is_leased_elsewhere(lease_beside(file), host::LeaseHolder::this_process(identity_of(status)),
                                   {}, stale_lease);
}

std::string RunLock::holder(const std::filesystem::path& file) {
  if (const auto lease = host::read_lease(lease_beside(file)); lease && lease->holder) {
    return lease->holder->description();
  }
  std::string line;
  std::getline(std::ifstream(file), line);
  return line.starts_with("process ") ? host::excerpt(line) : "another process";
}

std::function<void()> RunLock::fence() const {
  return [weak = std::weak_ptr(lease_)] {
    if (const auto lease = weak.lock(); lease && !lease->confirm())
      throw StorageError("another host took over this run while this process was frozen");
  };
}

}  // namespace perdure
