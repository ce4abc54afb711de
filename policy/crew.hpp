#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <vector>

#include "policy/lockstep.hpp"

namespace perdure {

/// What its node has said about one rank of a running attempt.
struct RankNews {
  bool launched = false;
  bool ready = false;
  std::optional<Request> request{};  // Unanswered.
  Time asked_at{};
  std::uint64_t sequence = 0;  // Of its latest request, as are the next two.
  StepPoint point{};
  MemoryLevels memory{};
  StepPoint passed{};   // The last point from which it was told to go on.
  bool silent = false;  // For longer than `hang_timeout`.
  std::optional<Exited> exited{};
  Time exit_first_heard{};
  Time exit_last_heard{};
  Time failed_at{};
  std::optional<NodeRecord> lost{};  // Its node is, so no more will be heard.

  [[nodiscard]] bool has_ended() const { return exited || lost; }
  [[nodiscard]] bool exited_cleanly() const;
  /// It did not need to be killed.
  [[nodiscard]] bool failed() const;
};

/// The processes of one running attempt, as far as they have been heard of. Nodes say it all again, so a
/// restarted actor begins with an empty one.
class Crew {
 public:
  Crew() = default;
  Crew(const AttemptRecord& attempt, Time now);

  void note(const Launched& launched, Time now);
  void note(Request request, Time now);
  void note(Exited exited, Time now);
  void note(const NodeRecord& node, const AttemptRecord& attempt);

  /// The leader's request, with the worst of all ranks' memory. One that says `saved` stays until all have.
  std::optional<Request> take_leaders_request(const AttemptRecord& attempt, Time now);
  std::vector<Answer> take_answers_for_followers(TrialId trial, const AttemptRecord& attempt, Time now);

  /// Followers come after the leader, whose node chooses where they meet.
  [[nodiscard]] std::vector<std::uint32_t> ranks_to_launch() const;

  [[nodiscard]] const std::vector<RankNews>& ranks() const { return ranks_; }
  [[nodiscard]] const RankNews& leader() const { return ranks_.front(); }
  [[nodiscard]] const Rendezvous& rendezvous() const { return rendezvous_; }
  [[nodiscard]] bool has_ended() const;
  /// If so, no checkpoint can be taken there.
  [[nodiscard]] bool has_a_follower_passed(StepPoint point) const;
  /// When a rank last ceased to wait for the head.
  [[nodiscard]] Time served_at() const { return served_at_; }

  /// Once, if the attempt was denied a warm start.
  std::optional<std::string> take_reason_for_fresh_start() {
    return std::exchange(fresh_because_, std::nullopt);
  }

 private:
  std::vector<RankNews> ranks_;
  Rendezvous rendezvous_;
  std::optional<std::string> fresh_because_;
  Time served_at_;
};

}  // namespace perdure
