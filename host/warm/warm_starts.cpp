#include "host/warm/warm_starts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <system_error>

#include "host/program_order.hpp"
#include "host/text.hpp"
#include "host/warm/command_files.hpp"
#include "host/warm/fork_safety.hpp"

namespace perdure::host {
namespace {

/// Each costs the program's imports once more.
constexpr int most_mishaps = 3;

/// All that a program's start depends on, but for the attempt's own variables.
std::vector<std::string> family_name(const ProcessSpec& spec) {
  std::vector<std::string> name{spec.directory, std::to_string(spec.gpus.size()),
                                std::to_string(spec.command.size())};
  name.insert(name.end(), spec.command.begin(), spec.command.end());
  for (const auto& [variable, value] : spec.env) {
    if (spec.gpus.empty() || variable != visible_devices_variable)
      name.push_back(fmt::format("{}={}", variable, value));
  }
  return name;
}

std::optional<std::string> find_objection(const Attempt& attempt, const WarmOffer& offer,
                                          FileStamps& stamps) {
  constexpr std::size_t longest_reason = 500;
  if (!offer.unsafe.empty()) return plain_text(offer.unsafe.substr(0, longest_reason));
  try {
    const auto hazards = survey_fork_hazards(offer.pid, attempt.keeper_pid());
    if (auto reason = why_unsafe_to_fork(hazards)) return reason;
    stamps.add_growing(logs_among(hazards.descriptors));
  } catch (const std::system_error& error) {
    return fmt::format("it cannot be told whether the program is safe to fork: {}", error.what());
  }
  return find_use_of_own_variables(attempt.spec(), offer.files);
}

}  // namespace

void WarmStarts::start(Job job) {
  // Such a peak is to count the pages that only a fresh start touches.
  if (!job.spec.warm_start || options_.watch_memory_closely) {
    attempts_.start(job);
    return;
  }
  auto& family = families_[family_name(job.spec)];
  if (const auto file = family.stamps.find_changed()) note_change(family, *file);
  route(family, std::move(job));
}

void WarmStarts::note_change(Family& family, const std::string& file) {
  retire(family, file + " has changed");
  family.mishaps = 0;
  if (std::ranges::count(family.code, file) > 0 || ++family.changes_to_data < most_mishaps) return;
  // The trials themselves write to it, most likely.
  family.fresh_because = plain_text(file) + " keeps changing, so each attempt starts fresh from now on";
  family.phase = Family::Phase::cold;
}

void WarmStarts::route(Family& family, Job job) {
  if (family.phase == Family::Phase::importing && Clock::now() < family.patient_until) {
    job.listener({job.spec.key, Transfer{.under_way = true}});
    return family.held_back.push_back(std::move(job));
  }
  if (!family.fresh_because.empty()) job.fresh_because = std::exchange(family.fresh_because, {});
  if (family.phase == Family::Phase::untried) return found(family, std::move(job));
  if (family.phase == Family::Phase::warm) return fork(family, job);
  attempts_.start(job);
}

void WarmStarts::found(Family& family, Job job) {
  job.invites_offer = true;
  family.founded_at = std::chrono::system_clock::now();
  const Attempt* founder = attempts_.start(job);
  if (founder == nullptr) return;
  family.phase = Family::Phase::importing;
  family.founder = founder->tag();
  const bool is_worth_waiting = !family.has_disappointed && seems_to_use_an_sdk(founder->spec());
  family.patient_until =
      Clock::now() + (is_worth_waiting ? options_.patience_with_imports : Duration::zero());
}

void WarmStarts::fork(Family& family, const Job& job) {
  std::optional<SpawnedKeeper> keeper;
  if (family.idle_keepers.empty()) {
    try {
      keeper = attempts_.fork_keeper(*attempts_.find(family.founder));
    } catch (const std::system_error& error) {
      return job.listener({job.spec.key, exit_before_start(error.what())});
    }
  } else {
    keeper = std::move(family.idle_keepers.back());
    family.idle_keepers.pop_back();
  }
  if (const Attempt* attempt = attempts_.start(job, std::move(keeper)))
    children_[attempt->tag()] = {&family, family.founder, Clock::now() + options_.patience_with_forks};
}

void WarmStarts::observe(Attempt& attempt, bool ended) {
  if (children_.contains(attempt.tag())) return observe_child(attempt, ended);
  for (auto& [name, family] : families_) {
    const bool has_founder = family.phase == Family::Phase::importing || family.phase == Family::Phase::warm;
    if (has_founder && family.founder == attempt.tag()) observe_founder(family, attempt, ended);
  }
  if (ended) attempt.finish();
}

void WarmStarts::observe_founder(Family& family, Attempt& attempt, bool ended) {
  if (family.phase == Family::Phase::warm) {
    if (ended || attempt.has_hung_up()) note_mishap(family, "the warm parent died");
  } else if (ended) {
    family.has_disappointed = true;
    settle(family, Family::Phase::untried);
  } else if (const auto offer = attempt.take_offer()) {
    consider_offer(family, attempt, *offer);
  } else if (attempt.has_begun()) {
    // It speaks the protocol, but knows nothing of warm starts.
    family.stamps = FileStamps(files_named_by(attempt.spec()));
    settle(family, Family::Phase::cold);
  }
}

void WarmStarts::consider_offer(Family& family, Attempt& attempt, const WarmOffer& offer) {
  if (attempt.is_being_ended()) {
    // That says nothing of the program, so the next attempt is invited in its place.
    attempt.decline_offer("");
    return settle(family, Family::Phase::untried);
  }
  // Its code first, so that a change to it is known for one though `command` names it by way of a link.
  auto files = offer.files;
  std::ranges::move(files_named_by(attempt.spec()), std::back_inserter(files));
  family.stamps = FileStamps(files);
  family.code = offer.files;
  if (auto objection = find_objection(attempt, offer, family.stamps)) {
    attempt.decline_offer(plain_text(*objection));
    return settle(family, Family::Phase::cold);
  }
  // The program may have read it before that change.
  if (const auto file = family.stamps.find_newer_than(family.founded_at)) {
    attempt.decline_offer(plain_text(*file) + " changed while the program was starting");
    family.has_disappointed = true;
    return note_mishap(family, "");
  }
  retire_unused_parents();
  family.phase = Family::Phase::warm;
  family.has_disappointed = false;
  route(family, attempts_.promote(attempt));
  release_held_back(family);
}

void WarmStarts::observe_child(Attempt& attempt, bool ended) {
  auto& child = children_.at(attempt.tag());
  auto& family = *child.family;
  const bool parent_serves = family.phase == Family::Phase::warm && family.founder == child.parent;
  if (attempt.has_begun() && std::exchange(child.due_by, std::nullopt)) {
    family.mishaps = 0;
    // Hundreds may be queueing for one parent, which is not stuck while it keeps forking.
    for (auto& [tag, other] : children_) {
      if (other.due_by && other.parent == child.parent)
        other.due_by = Clock::now() + options_.patience_with_forks;
    }
  }
  if (!ended) {
    if (!child.due_by || Clock::now() < *child.due_by) return;
    child.due_by.reset();
    return attempts_.overrule_keeper(attempt);
  }
  children_.erase(attempt.tag());
  if (attempt.is_stillborn()) {
    if (parent_serves) note_mishap(family, "an attempt that was forked from the warm parent did not start");
    auto job = attempt.take_job();
    if (!family.fresh_because.empty()) job.fresh_because = std::exchange(family.fresh_because, {});
    attempts_.start(job);
    return;
  }
  attempt.finish();
  if (auto keeper = attempt.take_keeper(); keeper && parent_serves)
    family.idle_keepers.push_back(std::move(*keeper));
}

void WarmStarts::settle(Family& family, Family::Phase phase) {
  family.phase = phase;
  release_held_back(family);
}

void WarmStarts::release_held_back(Family& family) {
  for (auto& job : std::exchange(family.held_back, {})) {
    job.listener({job.spec.key, Transfer{.under_way = false}});
    route(family, std::move(job));
  }
}

/// Attempts that are running go on, since their keepers do not depend on the warm parent.
void WarmStarts::retire(Family& family, const std::string& reason) {
  Attempt* parent = family.phase == Family::Phase::warm ? attempts_.find(family.founder) : nullptr;
  if (parent != nullptr) attempts_.terminate(*parent, Duration::zero());
  if (family.phase == Family::Phase::warm) family.fresh_because = plain_text(reason);
  family.idle_keepers.clear();
  family.stamps = {};
  family.phase = Family::Phase::untried;
}

void WarmStarts::note_mishap(Family& family, const std::string& reason) {
  auto stamps = family.stamps;
  retire(family, reason);
  if (++family.mishaps < most_mishaps) return settle(family, Family::Phase::untried);
  family.stamps = std::move(stamps);
  settle(family, Family::Phase::cold);
}

/// Each may hold a data set, which no lease accounts for while none of its attempts runs.
void WarmStarts::retire_unused_parents() {
  for (auto& [name, family] : families_) {
    const auto is_its_child = [&](const auto& entry) { return entry.second.family == &family; };
    if (family.phase == Family::Phase::warm && std::ranges::none_of(children_, is_its_child))
      retire(family, "");
  }
}

bool WarmStarts::holds_back(const AttemptKey& key) const {
  return std::ranges::any_of(families_, [&](const auto& entry) {
    return std::ranges::any_of(entry.second.held_back, [&](const Job& job) { return job.spec.key == key; });
  });
}

void WarmStarts::cancel(const AttemptKey& key) {
  for (auto& [name, family] : families_) {
    const auto job = std::ranges::find(family.held_back, key, [](const Job& each) { return each.spec.key; });
    if (job == family.held_back.end()) continue;
    job->listener({key, Exit{.kind = ExitKind::not_started, .terminated = true}});
    family.held_back.erase(job);
  }
}

std::optional<WarmStarts::Clock::time_point> WarmStarts::next_deadline() const {
  auto next = Clock::time_point::max();
  for (const auto& [name, family] : families_) {
    if (!family.held_back.empty()) next = std::min(next, family.patient_until);
  }
  for (const auto& [tag, child] : children_) next = std::min(next, child.due_by.value_or(next));
  return next == Clock::time_point::max() ? std::nullopt : std::optional(next);
}

void WarmStarts::enforce_deadlines() {
  const auto now = Clock::now();
  for (auto& [name, family] : families_) {
    if (now >= family.patient_until) release_held_back(family);
  }
  // Each is heard before it is given up on: this process may have been frozen, with a `ready` in its socket.
  for (const auto& [tag, child] : children_) {
    if (child.due_by && now >= *child.due_by) attempts_.revisit(tag);
  }
}

}  // namespace perdure::host
