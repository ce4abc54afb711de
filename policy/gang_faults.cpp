#include "policy/gang_faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace perdure {
namespace {

/// Without a `hang_timeout`. It is less than Gloo's own, whose message would not name the cause.
constexpr Duration longest_stall = std::chrono::minutes(20);

/// For the rank that broke a connection to say why, before it is killed with the rest.
constexpr Duration time_to_own_up = std::chrono::seconds(5);

/// For a follower that is behind to reach the point at which it is told to stop.
constexpr Duration time_to_catch_up = std::chrono::seconds(30);

/// For followers to end once the leader has finished, unless there is a `hang_timeout`.
constexpr Duration time_to_linger = std::chrono::minutes(5);

constexpr std::string_view rule_of_gangs =
    "Every rank must call `report` equally often, and so too `log` if any passes it `save`";

std::string name_rank(const AttemptRecord& attempt, std::size_t rank) {
  return attempt.ranks.size() == 1 ? "" : fmt::format("rank {} on {}: ", rank, attempt.ranks[rank].node);
}

Diagnosis blame_rank(const AttemptRecord& attempt, std::size_t rank, Outcome outcome, std::string_view what) {
  return {.outcome = outcome, .setback = true, .detail = name_rank(attempt, rank).append(what)};
}

std::optional<Diagnosis> find_mismatch(const AttemptRecord& attempt, const Crew& crew) {
  const auto out_of_step = [&](std::size_t rank, std::string_view what) {
    return blame_rank(attempt, rank, Outcome::error, fmt::format("{}. {}", what, rule_of_gangs));
  };
  const auto& leader = crew.leader();
  for (std::size_t index = 1; index < crew.ranks().size(); ++index) {
    const auto& rank = crew.ranks()[index];
    const bool is_ahead = rank.request && rank.point > point_of(attempt);
    if (is_ahead && leader.exited_cleanly() && !leader.request)
      return out_of_step(index, "it reported again after rank 0 had ended");
    if (!attempt.verdict.save) continue;
    if (is_ahead && leader.point <= point_of(attempt))
      return out_of_step(index, "it went past a point where rank 0 saved");
    if (rank.exited_cleanly()) return out_of_step(index, "it ended without its part of a checkpoint");
  }
  return std::nullopt;
}

/// A rank that is silent may be waiting for one that is waiting for the head, so it takes all of them.
std::optional<Diagnosis> find_hang(Duration timeout, const AttemptRecord& attempt, const Crew& crew,
                                   Time now) {
  const auto& ranks = crew.ranks();
  const auto is_stuck = [](const RankNews& rank) { return rank.silent || rank.request || rank.has_ended(); };
  std::vector<std::size_t> silent;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (ranks[rank].silent && !ranks[rank].has_ended()) silent.push_back(rank);
  }
  if (silent.empty() || crew.leader().exited_cleanly() || now - crew.served_at() < timeout ||
      !std::ranges::all_of(ranks, is_stuck))
    return std::nullopt;
  if (silent.size() == 1) {
    return blame_rank(attempt, silent.front(), Outcome::hung,
                      "it sent nothing for longer than hang_timeout, and no other rank got on either");
  }
  constexpr std::size_t most_listed = 8;
  const auto names = silent.size() > most_listed ? fmt::format("{} ranks", silent.size())
                                                 : fmt::format("ranks {}", fmt::join(silent, ", "));
  return Diagnosis{
      .outcome = Outcome::hung,
      .setback = true,
      .detail = names + " sent nothing for longer than hang_timeout; some may have been waiting for another"};
}

Diagnosis diagnose_loss(const NodeRecord& node) {
  if (node.incarnation == 0) return {.outcome = Outcome::interrupted};
  return {
      .outcome = Outcome::node_lost,
      .detail = fmt::format("node {} is gone{}{}", node.name, node.detail.empty() ? "" : ": ", node.detail)};
}

/// Whoever ends a job or a machine may kill a trial a moment before its agent. The agent has to outlive it.
bool awaits_its_agent(const AttemptRecord& attempt, const RankNews& rank) {
  if (!rank.failed() || attempt.ranks[rank.exited->key.rank].incarnation == 0) return false;
  return is_shutdown_signal(rank.exited->exit) && !rank.exited->draining &&
         rank.exit_last_heard - rank.exit_first_heard < wait_for_shutdown_news;
}

/// A rank that ended in good order while another, which then failed, still needed it.
std::optional<std::size_t> find_deserter(const Crew& crew, const RankNews& culprit) {
  if (!culprit.failed() || !culprit.exited->exit.secondary) return std::nullopt;
  const auto deserter = std::ranges::find_if(crew.ranks(), &RankNews::exited_cleanly);
  if (deserter == crew.ranks().end()) return std::nullopt;
  return static_cast<std::size_t>(deserter - crew.ranks().begin());
}

/// The first to fail by itself; else the first to be killed or to fail for want of another; else the leader.
/// In a wind-down one that was killed comes first, as its death may have made the others fail in any way.
const RankNews& find_culprit(const Crew& crew, bool winding_down) {
  if (crew.leader().exited_cleanly() && std::ranges::none_of(crew.ranks(), &RankNews::failed))
    return crew.leader();
  return *std::ranges::min_element(crew.ranks(), {}, [&](const RankNews& rank) {
    const auto& exit = rank.exited->exit;
    if (winding_down && !rank.exited->hung && (exit.terminated || is_shutdown_signal(exit)))
      return std::tuple(-1, Time());
    if (rank.failed()) return std::tuple(exit.secondary ? 1 : 0, rank.failed_at);
    return exit.terminated ? std::tuple(1, rank.failed_at) : std::tuple(2, Time());
  });
}

}  // namespace

std::optional<Diagnosis> find_discord(const Settings& settings, const AttemptRecord& attempt,
                                      const Crew& crew, Time now) {
  if (crew.ranks().size() == 1 || time_to_disband(settings, attempt, crew) || agreed_outcome(attempt))
    return std::nullopt;
  if (auto mismatch = find_mismatch(attempt, crew)) return mismatch;
  if (const auto timeout = settings.failure.hang_timeout) return find_hang(*timeout, attempt, crew, now);
  const auto stall = find_stall(attempt, crew);
  if (!stall || stall->may_be_work || now - stall->since < longest_stall) return std::nullopt;
  return Diagnosis{.outcome = Outcome::hung,
                   .setback = true,
                   .detail = stall->detail + ". If it is only slow, set failure.hang_timeout"};
}

std::optional<RankStall> find_stall(const AttemptRecord& attempt, const Crew& crew) {
  const auto stall = [&](std::size_t absent, const RankNews& waiting, bool may_be_work = false) {
    return RankStall{waiting.asked_at,
                     fmt::format("{}other ranks wait for it to report or save. {}",
                                 name_rank(attempt, absent), rule_of_gangs),
                     may_be_work};
  };
  const auto& leader = crew.leader();
  for (std::size_t index = 1; index < crew.ranks().size(); ++index) {
    const auto& rank = crew.ranks()[index];
    if (leader.request && attempt.verdict.save && rank.ready && rank.point < point_of(attempt))
      return stall(index, leader);
    if (rank.request && leader.ready && !leader.request && attempt.sequence == 0) return stall(0, rank);
  }
  const auto& ranks = crew.ranks();
  const auto waiting =
      std::ranges::find_if(ranks, [](const RankNews& rank) { return rank.request.has_value(); });
  const auto absent =
      std::ranges::find_if(ranks, [](const RankNews& rank) { return !rank.request && !rank.has_ended(); });
  if (waiting == ranks.end() || absent == ranks.end()) return std::nullopt;
  return stall(static_cast<std::size_t>(absent - ranks.begin()), *waiting, /*may_be_work=*/true);
}

std::optional<Time> time_to_end_stragglers(const Settings& settings, const Crew& crew) {
  if (!crew.leader().exited_cleanly()) return std::nullopt;
  return crew.leader().exit_first_heard + settings.failure.hang_timeout.value_or(time_to_linger);
}

std::optional<Time> time_to_disband(const Settings& settings, const AttemptRecord& attempt,
                                    const Crew& crew) {
  if (agreed_outcome(attempt)) {
    if (!crew.leader().has_ended()) return std::nullopt;
    // A program with no SDK has followers that cannot be told.
    return crew.leader().exit_first_heard + (settings.parse.empty() ? time_to_catch_up : Duration::zero());
  }
  auto earliest = Time::max();
  for (const auto& rank : crew.ranks()) {
    if (!rank.has_ended() || rank.exited_cleanly()) continue;
    const bool secondary = rank.exited && rank.exited->exit.secondary;
    earliest = std::min(earliest, rank.exit_first_heard + (secondary ? time_to_own_up : Duration::zero()));
  }
  return earliest == Time::max() ? std::nullopt : std::optional(earliest);
}

Inquest hold_inquest(const Settings& settings, const TrialRecord& trial, const Crew& crew,
                     const std::optional<Diagnosis>& aborted, const std::optional<WindDown>& winding,
                     Time now) {
  const auto& attempt = trial.attempts.back();
  const bool agreed = agreed_outcome(attempt).has_value();
  for (const auto& rank : crew.ranks()) {
    if (rank.lost && (!rank.exited || awaits_its_agent(attempt, rank)))
      return {agreed ? agreed_end(trial) : diagnose_loss(*rank.lost)};
  }
  if (aborted && !agreed) return {aborted};
  if (crew.leader().exited->answered > attempt.sequence && !agreed) return {lost_with_the_power()};

  const bool draining =
      std::ranges::any_of(crew.ranks(), [](const RankNews& rank) { return rank.exited->draining; });
  const auto excuse = winding || !draining ? winding : WindDown{std::nullopt, now};
  const auto& culprit = find_culprit(crew, excuse.has_value());
  const auto& exited = *culprit.exited;
  if (!excuse && awaits_its_agent(attempt, culprit)) return {};
  const auto due = culprit.exit_first_heard + wait_before_diagnosis(exited.exit, excuse);
  if (now < due) return {.again_at = due};

  auto diagnosis = diagnose(settings, trial, exited, excuse);
  if (const auto deserter = find_deserter(crew, culprit); deserter && diagnosis.outcome == Outcome::error) {
    return {blame_rank(
        attempt, *deserter, Outcome::error,
        fmt::format("it ended while rank {} still needed it. {}", exited.key.rank, rule_of_gangs))};
  }
  if (!agreed && !diagnosis.detail.empty()) diagnosis.detail.insert(0, name_rank(attempt, exited.key.rank));
  return {std::move(diagnosis)};
}

Diagnosis lost_with_the_power() {
  return {.outcome = Outcome::interrupted, .detail = "the head lost its last reports when its power failed"};
}

}  // namespace perdure
