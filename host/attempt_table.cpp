#include "host/attempt_table.hpp"

#include <algorithm>
#include <system_error>

namespace perdure::host {
namespace {

/// On destruction: how long keepers get to end their attempts, and then how long the launcher tries itself.
constexpr std::chrono::seconds patience_with_keepers{3};
constexpr std::chrono::seconds patience_with_sweeps{30};

}  // namespace

Attempt* AttemptTable::start(const Job& job, std::optional<SpawnedKeeper> warm_keeper) {
  const auto& key = job.spec.key;
  const auto tag = warm_keeper ? warm_keeper->tag : next_tag();
  try {
    const auto cgroups = job.spec.memory_is_limit ? claimed_cgroup() : std::nullopt;
    auto socket = make_socket_pair();
    auto keeper = warm_keeper ? std::move(*warm_keeper) : spawn_keeper(options_.keeper, tag, socket.theirs);
    auto& attempt =
        attempts_.try_emplace(tag, job, options_, std::move(keeper), std::move(socket.ours), poller_)
            .first->second;
    attempt.begin(std::move(socket.theirs), cgroups, oom_kill_counter_);
    tags_.insert_or_assign(key, tag);
    if (options_.registry) options_.registry->add(tag, key);
    return &attempt;
  } catch (const std::system_error& error) {
    attempts_.erase(tag);
    job.listener({key, exit_before_start(error.what())});
    return nullptr;
  }
}

Job AttemptTable::promote(Attempt& attempt) {
  forget_key(attempt);
  return attempt.accept_offer();
}

void AttemptTable::terminate(Attempt& attempt, Duration grace) {
  attempt.terminate(grace);
  revisit(attempt.tag());
}

void AttemptTable::overrule_keeper(Attempt& attempt) {
  attempt.overrule_keeper();
  revisit(attempt.tag());
}

void AttemptTable::forget_key(const Attempt& attempt) {
  // The key of a warm parent has gone to the attempt that was forked in its place.
  if (find(attempt.spec().key) == &attempt) tags_.erase(attempt.spec().key);
  if (options_.registry) options_.registry->remove(attempt.tag());
}

/// Not before it is needed, since claiming may move this process.
std::optional<DelegatedCgroup> AttemptTable::claimed_cgroup() {
  if (!cgroup_claim_) cgroup_claim_.emplace(find_delegated_cgroup());
  return cgroup_claim_->place();
}

Attempt* AttemptTable::find(const AttemptKey& key) {
  const auto tag = tags_.find(key);
  return tag == tags_.end() ? nullptr : find(tag->second);
}

Attempt* AttemptTable::find(ProcessTag tag) {
  const auto found = attempts_.find(tag);
  return found == attempts_.end() ? nullptr : &found->second;
}

void AttemptTable::advance(std::optional<Clock::time_point> deadline, const Observer& observe) {
  std::optional<std::chrono::milliseconds> timeout;
  if (deadline)
    timeout = std::chrono::ceil<std::chrono::milliseconds>(std::max(*deadline - Clock::now(), {}));
  if (!to_revisit_.empty()) timeout = Sweep::interval;
  auto due = std::exchange(to_revisit_, {});
  for (const auto tag : poller_.wait(timeout)) due.insert(tag);

  bool holdings_changed = false;
  for (const auto tag : due) {
    auto& attempt = attempts_.at(tag);
    const auto held = attempt.holding().held;
    const bool ended = attempt.advance();
    if (ended || attempt.holding().held != held) holdings_changed = true;
    if (ended) {
      forget_key(attempt);
      to_revisit_.erase(tag);
      // Out of the table first, as its keeper and its key may be used again at once.
      observe(attempts_.extract(tag).mapped(), true);
      continue;
    }
    if (attempt.sweeping()) revisit(tag);
    observe(attempt, false);
  }
  if (holdings_changed) enforce_memory_budget();
}

void AttemptTable::enforce_memory_budget() {
  if (options_.memory_budget == 0) return;
  std::vector<HostHolding> holdings;
  for (const auto& [tag, attempt] : attempts_) {
    if (attempt.being_evicted()) return;  // That may be enough.
    holdings.push_back(attempt.holding());
  }
  if (const auto overdraft = find_overdraft(holdings, options_.memory_budget)) {
    std::next(attempts_.begin(), static_cast<std::ptrdiff_t>(overdraft->culprit))
        ->second.evict(overdraft->held_by_all);
  }
}

void AttemptTable::abandon_all() {
  for (auto& [tag, attempt] : attempts_) attempt.abandon();
  wait_for_attempts(patience_with_keepers);
  for (auto& [tag, attempt] : attempts_) overrule_keeper(attempt);
  wait_for_attempts(patience_with_sweeps);
}

void AttemptTable::wait_for_attempts(std::chrono::seconds patience) {
  const auto deadline = Clock::now() + patience;
  while (!attempts_.empty() && Clock::now() < deadline) advance(deadline, [](Attempt&, bool) {});
}

}  // namespace perdure::host
