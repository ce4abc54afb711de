#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "host/attempt_table.hpp"
#include "host/warm/file_stamps.hpp"

namespace perdure::host {

/// Decides whether each attempt starts fresh or is forked, and looks after the warm parents.
///
/// A program's first attempt is an ordinary fresh start, so one with no SDK never notices. If it offers to be
/// a warm parent and is safe to fork, it becomes one, and that attempt is the first to be forked from it.
/// Whatever goes wrong before a forked attempt is `ready`, it starts fresh instead, and is not charged.
class WarmStarts {
 public:
  using Clock = AttemptTable::Clock;

  WarmStarts(const LauncherOptions& options, AttemptTable& attempts)
      : options_(options), attempts_(attempts) {}

  void start(Job job);
  /// An `AttemptTable::Observer`.
  void observe(Attempt& attempt, bool ended);

  /// Whether the attempt has no process yet, and waits for its warm parent.
  [[nodiscard]] bool holds_back(const AttemptKey& key) const;
  /// Ends it, if it does.
  void cancel(const AttemptKey& key);

  [[nodiscard]] std::optional<Clock::time_point> next_deadline() const;
  void enforce_deadlines();

  /// Lets go of the idle keepers, which then end.
  void clear() {
    children_.clear();
    families_.clear();
  }

 private:
  /// The attempts that could share a warm parent.
  struct Family {
    enum class Phase : std::uint8_t { untried, importing, warm, cold };

    Phase phase = Phase::untried;
    /// The attempt that is importing, or has become the warm parent.
    ProcessTag founder = 0;
    FileStamps::Moment founded_at{};
    /// Of the program, as it was when it turned out warm or cold.
    FileStamps stamps{};
    /// Those of its files that the SDK has named.
    std::vector<std::string> code{};
    /// How often one of the others has changed.
    int changes_to_data = 0;
    std::vector<SpawnedKeeper> idle_keepers{};
    std::deque<Job> held_back{};
    /// Until then, attempts wait for the founder's imports.
    Clock::time_point patient_until{};
    /// The last founder kept others waiting for nothing.
    bool has_disappointed = false;
    /// Since a forked attempt last got as far as `ready`.
    int mishaps = 0;
    /// For the next attempt.
    std::string fresh_because{};
  };

  /// An attempt that was forked.
  struct Child {
    Family* family;
    ProcessTag parent;
    /// Until it is `ready`.
    std::optional<Clock::time_point> due_by;
  };

  void route(Family& family, Job job);
  void found(Family& family, Job job);
  void fork(Family& family, const Job& job);
  void observe_founder(Family& family, Attempt& attempt, bool ended);
  void observe_child(Attempt& attempt, bool ended);
  void consider_offer(Family& family, Attempt& attempt, const WarmOffer& offer);
  void settle(Family& family, Family::Phase phase);
  void release_held_back(Family& family);
  void retire(Family& family, const std::string& reason);
  void note_change(Family& family, const std::string& file);
  void note_mishap(Family& family, const std::string& reason);
  void retire_unused_parents();

  const LauncherOptions& options_;
  AttemptTable& attempts_;
  std::map<std::vector<std::string>, Family> families_;
  std::map<ProcessTag, Child> children_;
};

}  // namespace perdure::host
