#include "host/process_tag.hpp"

#include <sys/resource.h>

#include <cerrno>

namespace perdure::host {
namespace {

constexpr int serial_bits = 24;
constexpr int run_bits = 38;
constexpr ProcessTag serial_mask = (ProcessTag{1} << serial_bits) - 1;
constexpr ProcessTag tag_marker = ProcessTag{1} << (serial_bits + run_bits);

}  // namespace

TagRange tags_of_run(std::uint64_t run_tag) {
  // Fibonacci hashing: the top bits of the product depend on every bit of the run's tag.
  const auto run = (run_tag * 0x9e3779b97f4a7c15) >> (64 - run_bits);
  const auto first = tag_marker | (run << serial_bits);
  return {first, first | serial_mask};
}

ProcessTag tag_of_attempt(std::uint64_t run_tag, std::uint64_t serial) {
  return tags_of_run(run_tag).first | (serial & serial_mask);
}

void tag_process(pid_t pid, ProcessTag tag) {
  rlimit64 limit{};
  if (::prlimit64(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return;
  limit.rlim_cur = tag;
  ::prlimit64(pid, RLIMIT_LOCKS, &limit, nullptr);
}

std::optional<ProcessTag> read_tag(pid_t pid) {
  rlimit64 limit{};
  if (::prlimit64(pid, RLIMIT_LOCKS, nullptr, &limit) == 0) return limit.rlim_cur;
  if (errno == ESRCH) return std::nullopt;
  return 0;
}

}  // namespace perdure::host
