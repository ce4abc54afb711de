#include "host/keeper/memory_meter.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <system_error>
#include <utility>
#include <vector>

#include "host/procfs.hpp"

namespace perdure::host {
namespace {

using namespace std::chrono_literals;

/// Time on the wall would make a busy machine look like a costly chore.
std::chrono::nanoseconds cpu_time_so_far() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void add_children(pid_t parent, std::vector<pid_t>& family) {
  try {
    std::ranges::copy(children_of(parent), std::back_inserter(family));
  } catch (const std::system_error&) {
    return;  // It has ended since it was listed.
  }
}

/// For kernels that are built without lists of children.
std::vector<pid_t> search_for_descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : numbered_entries("/proc")) {
    if (const auto status = process_status(pid)) children.emplace(status->parent, pid);
  }
  std::vector<pid_t> family{::getpid()};
  for (std::size_t next = 0; next < family.size(); ++next) {
    while (const auto child = children.extract(family[next])) family.push_back(child.mapped());
  }
  family.erase(family.begin());
  return family;
}

std::vector<pid_t> list_descendants() {
  if (!kernel_lists_children()) return search_for_descendants();
  std::vector<pid_t> family;
  add_children(::getpid(), family);
  for (std::size_t next = 0; next < family.size(); ++next) add_children(family[next], family);
  return family;
}

/// In KiB. `counted` is what its counters say, which is never too little.
std::uint64_t proportional_share(pid_t pid, std::uint64_t counted) {
  const auto text = read_kernel_file(fmt::format("/proc/{}/smaps_rollup", pid));
  const auto figure = [&](std::string_view label) { return figure_in(text, label).value_or(0); };
  if (figure_in(text, "Pss_Anon:")) return figure("Pss_Anon:") + figure("Pss_Shmem:") + figure("SwapPss:");
  // Before Linux 5.3, mapped files cannot be told apart.
  if (figure_in(text, "Pss:")) return std::min(counted, figure("Pss:") + figure("SwapPss:"));
  // It has ended since its counters were read, or it hides its pages.
  return process_status(pid).value_or(ProcessStatus{.dead = true}).dead ? 0 : counted;
}

}  // namespace

void MemoryMeter::Ration::charge(Clock::duration cpu_time) {
  paid_until_ = std::max(paid_until_, Clock::now() - burst_) + ratio_ * cpu_time;
}

MemoryMeter::MemoryMeter(bool closely, pid_t forker)
    : forker_(forker),
      listing_(closely ? 30 : 1000, 10s),
      census_in_doubt_(closely ? 30 : 100, 5s),
      routine_census_(closely ? 30 : 2000, 0s) {}

std::uint64_t MemoryMeter::measure(std::uint64_t alarm) {
  if (listing_.allows()) list_members();
  read_counters();
  if (shares_nothing() || routine_census_.allows() || (in_doubt_ && census_in_doubt_.allows()) ||
      estimate() > alarm) {
    take_census();
  }
  return estimate();
}

void MemoryMeter::list_members() {
  const auto start = cpu_time_so_far();
  try {
    // Those that have ended drop out when their counters are read.
    for (const pid_t pid : list_descendants()) members_.try_emplace(pid);
    members_.erase(forker_);
  } catch (const std::system_error&) {
    return;  // Without /proc there is nothing to measure.
  }
  listing_.charge(cpu_time_so_far() - start);
}

void MemoryMeter::read_counters() {
  constexpr std::uint64_t notable_kib = 4096;
  std::vector<pid_t> ended;
  for (auto& [pid, member] : members_) {
    const auto text = read_kernel_file(fmt::format("/proc/{}/status", pid));
    // Some sandboxes give only the total.
    const auto resident = figure_in(text, figure_in(text, "RssAnon:") ? "RssAnon:" : "VmRSS:");
    const auto parent = static_cast<pid_t>(figure_in(text, "PPid:").value_or(0));
    // A stranger may have been given a dead member's pid.
    const bool is_ours =
        parent == ::getpid() || (parent != 0 && parent == forker_) || members_.contains(parent);
    if (!resident || !is_a_process(pid, text) || !is_ours) {
      ended.push_back(pid);
      in_doubt_ = in_doubt_ || !member.is_new;  // A zombie or thread is listed again and again.
      continue;
    }
    member.anonymous = *resident + figure_in(text, "VmSwap:").value_or(0);
    member.shared = figure_in(text, "RssShmem:").value_or(0);
    member.parent = parent;
    member.layout = {figure_in(text, "VmSize:").value_or(0), figure_in(text, "RssFile:").value_or(0)};
    // A newcomer is most likely a fork, which has no pages of its own yet.
    if (member.is_new) member.anonymous_then = member.anonymous;
    const auto [less, more] = std::minmax(member.shared, member.shared_then);
    if (std::exchange(member.is_new, false) || more - less > notable_kib) in_doubt_ = true;
  }
  for (const pid_t pid : ended) members_.erase(pid);
}

/// Between vfork and exec a child has its parent's very address space, and would show all of it as its own.
/// A true fork differs, as it does not inherit resident file pages.
bool MemoryMeter::borrows_parents_pages(const Member& member) const {
  const auto parent = members_.find(member.parent);
  return parent != members_.end() && parent->second.layout == member.layout;
}

bool MemoryMeter::shares_nothing() const {
  return members_.size() == 1 && members_.begin()->second.shared == 0;
}

void MemoryMeter::take_census() {
  const auto start = cpu_time_so_far();
  const bool is_free = shares_nothing();
  for (auto& [pid, member] : members_) {
    member.share_then =
        is_free ? member.anonymous : proportional_share(pid, member.anonymous + member.shared);
    if (borrows_parents_pages(member)) member.share_then = 0;
  }
  if (!is_free && forker_ != 0) charge_inheritance();
  // Afterwards, so that what was allocated meanwhile is not added a second time as growth.
  if (!is_free) read_counters();
  for (auto& [pid, member] : members_) {
    member.anonymous_then = member.anonymous;
    member.shared_then = member.shared;
    // A share is never more than the counters, unless the process has just ended or replaced its program.
    member.share_then = std::min(member.share_then, member.anonymous + member.shared);
  }
  in_doubt_ = false;
  if (is_free) return;
  const auto cost = cpu_time_so_far() - start;
  census_in_doubt_.charge(cost);
  routine_census_.forgive();
  routine_census_.charge(cost);
}

/// A census has split the inherited pages with the warm parent and other attempts too, and each member that
/// has them got as much of them as the forker did. They are now split among those members alone.
void MemoryMeter::charge_inheritance() {
  const auto inherited = figure_in(read_kernel_file(fmt::format("/proc/{}/status", forker_)), "RssAnon:");
  std::vector<Member*> heirs;
  for (auto& [pid, member] : members_) {
    if (inherited && member.share_then > 0 && 2 * member.anonymous >= *inherited) heirs.push_back(&member);
  }
  if (heirs.empty()) return;
  const auto due = *inherited / heirs.size();
  const auto paid = std::min(due, proportional_share(forker_, *inherited));
  for (Member* heir : heirs) heir->share_then += due - paid;
}

std::uint64_t MemoryMeter::estimate() const {
  std::uint64_t kib = 0;
  for (const auto& [pid, member] : members_) {
    const auto grown = member.share_then + member.anonymous;
    kib += grown - std::min(grown, member.anonymous_then);
  }
  return kib * 1024;
}

}  // namespace perdure::host
