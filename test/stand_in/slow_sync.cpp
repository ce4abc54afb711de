// Preloaded, it makes each sync take 10 ms longer, as on a network disk.

#include <sys/syscall.h>
#include <unistd.h>

namespace {

int sync_slowly(long call, int fd) {
  constexpr useconds_t delay = 10'000;
  ::usleep(delay);
  return static_cast<int>(::syscall(call, fd));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's own names are reserved.
extern "C" int fsync(int fd) {
  return sync_slowly(SYS_fsync, fd);
}

extern "C" int fdatasync(int fd) {
  return sync_slowly(SYS_fdatasync, fd);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
