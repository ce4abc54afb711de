#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <utility>

namespace perdure::host {

/// The host memory that this process's descendants hold and the kernel cannot just drop: anonymous, shared
/// and swapped pages, each counted once.
///
/// Each process's counters are cheap to read, but count a page again in every process that shares it. A
/// census splits such pages among their users, but walks page tables. So censuses are rationed, and between
/// them each process's share moves with its counters.
///
/// What a forked attempt has inherited counts in full, as it would after a fresh start.
class MemoryMeter {
 public:
  using Clock = std::chrono::steady_clock;

  /// `closely` spends up to a tenth of a core, and not a few thousandths.
  /// `forker` is a child that is no part of the attempt, or 0.
  MemoryMeter(bool closely, pid_t forker);

  /// In bytes. A result above `alarm` has been confirmed by a census.
  std::uint64_t measure(std::uint64_t alarm);
  [[nodiscard]] int processes() const { return static_cast<int>(members_.size()); }

 private:
  /// Holds a chore to one part in `ratio` of a core, apart from short bursts.
  class Ration {
   public:
    Ration(int ratio, Clock::duration burst) : ratio_(ratio), burst_(burst) {}
    [[nodiscard]] bool allows() const { return Clock::now() >= paid_until_; }
    void charge(Clock::duration cpu_time);
    void forgive() { paid_until_ = {}; }

   private:
    int ratio_;
    Clock::duration burst_;
    Clock::time_point paid_until_;
  };

  /// In KiB.
  struct Member {
    std::uint64_t anonymous = 0;
    std::uint64_t shared = 0;
    /// At the last census, or when it was first seen.
    std::uint64_t anonymous_then = 0;
    std::uint64_t shared_then = 0;
    std::uint64_t share_then = 0;
    bool is_new = true;
    pid_t parent = 0;
    /// Its address space's size and resident file pages.
    std::pair<std::uint64_t, std::uint64_t> layout{};
  };

  void list_members();
  void read_counters();
  void take_census();
  void charge_inheritance();
  [[nodiscard]] bool borrows_parents_pages(const Member& member) const;
  [[nodiscard]] bool shares_nothing() const;
  [[nodiscard]] std::uint64_t estimate() const;

  pid_t forker_;
  std::map<pid_t, Member> members_;
  /// Something has happened since the last census that the counters cannot account for.
  bool in_doubt_ = false;
  Ration listing_;
  Ration census_in_doubt_;
  Ration routine_census_;
};

}  // namespace perdure::host
