// The invariants of processes: their resources, whose results count, and who pays for a failure.

#include "policy/failure.hpp"
#include "policy/probation.hpp"
#include "sim/invariants.hpp"
#include "sim/virtual_launcher.hpp"

namespace perdure::sim {

void Invariants::process_started(std::size_t node, const ProcessSpec& spec, const VirtualGpus& gpus) {
  const auto& key = spec.key;
  const auto* trial = key.trial < state_.trials.size() ? &state_.trials[key.trial].record : nullptr;
  if (trial == nullptr || key.attempt > trial->attempts.size())
    return require(false, "{} was launched, but is not in the journal", describe(key));
  const auto& record = trial->attempts[key.attempt - 1];
  const auto& lease = record.ranks.at(key.rank);
  auto& attempt = attempts_[key];
  require(!attempt.launched, "{} was launched twice", describe(key));
  attempt = {.node = node,
             .milli_cpus = lease.milli_cpus,
             .launched = true,
             .alive = true,
             .silent_since = simulation_.now(),
             .gpus = gpus,
             .started_at = simulation_.now(),
             .host_lease = spec.memory,
             .gpu_lease = spec.gpu_allowance.lease,
             .stale = record.outcome.has_value()};
  auto& use = use_[node];
  use.processes.insert(key);
  use.milli_cpus += attempt.milli_cpus;
  use.memory += attempt.host_lease;
  require(use.milli_cpus <= each_node_.milli_cpus, "{} was given CPUs that another process still has",
          describe(key));
  // A node that has been given up does not know it yet.
  if (attempt.stale) return require(is_given_up(lease), "{} was launched after it had ended", describe(key));

  check_durable(key.trial, "launched");
  require(spec.params == trial->params, "{} was launched with parameters that it no longer has",
          describe(key));
  check_leases(spec, attempt);
  check_gang_start(spec, attempt);
  ++processes_;
  leaders_ += key.rank == 0 ? 1 : 0;
  require(leaders_ <= state_.definition.settings.max_concurrent_trials.value_or(leaders_),
          "{} trials run at once, above max_concurrent_trials", leaders_);

  if (const auto source = RunLayout::checkpoint_at(spec.checkpoint)) {
    const auto* stored = checkpoints_.find(*source);
    require(stored != nullptr && stored->committed && !stored->damaged &&
                (stored->saved().step == spec.step || source->trial != key.trial),
            "{} was started from a checkpoint that is damaged, missing or of another step", describe(key));
  }
}

void Invariants::note_death(const AttemptKey& key) {
  auto& attempt = attempts_.at(key);
  auto& use = use_[attempt.node];
  attempt.alive = false;
  use.processes.erase(key);
  use.milli_cpus -= attempt.milli_cpus;
  use.memory -= attempt.host_lease;
  if (attempt.stale) {
    attempts_.erase(key);
    return;
  }
  --processes_;
  leaders_ -= key.rank == 0 ? 1 : 0;
}

void Invariants::process_spoke(const ProcessEvent& event) {
  const auto found = attempts_.find(event.key);
  if (found == attempts_.end()) return;
  auto& attempt = found->second;
  const auto hang_timeout = state_.definition.settings.failure.hang_timeout;
  if (hang_timeout && attempt.silent_since && simulation_.now() - *attempt.silent_since >= *hang_timeout) {
    attempt.at_fault = true;
  }
  std::visit(
      [&]<class Body>(const Body& body) {
        if constexpr (std::is_same_v<Body, Exit>) {
          attempt.exited_cleanly = body.kind == ExitKind::exited && body.code == 0;
          const bool on_lost_gpu = std::ranges::any_of(attempt.gpus, &VirtualGpu::is_lost);
          attempt.failed_by_itself = !attempt.exited_cleanly && !body.terminated &&
                                     body.symptom == Symptom::unknown && !on_lost_gpu && !body.secondary &&
                                     !body.disk_full;
          attempt.met_a_shortage = body.symptom != Symptom::unknown || on_lost_gpu || body.disk_full;
          attempt.at_fault = attempt.at_fault || attempt.failed_by_itself;
          note_death(event.key);
        } else if constexpr (std::is_same_v<Body, Transfer>) {
          attempt.silent_since = body.under_way ? std::nullopt : std::optional(simulation_.now());
        } else if constexpr (!std::is_same_v<Body, Ready>) {
          if constexpr (std::is_same_v<Body, Report>) attempt.point = {attempt.point.reports + 1, 0};
          if constexpr (std::is_same_v<Body, Log>) ++attempt.point.logs;
          attempt.silent_since.reset();
          attempt.asked_at = simulation_.now();
          attempt.requests.emplace_back();
          if constexpr (!std::is_same_v<Body, Saved>) attempt.requests.back() = body.metrics;
        }
      },
      event.body);
}

void Invariants::process_answered(const AttemptKey& key, Instruction instruction) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) return;
  auto& attempt = found->second;
  attempt.silent_since = simulation_.now();
  if (attempt.stale) return;
  const auto& record = state_.trials.at(key.trial).record.attempts.at(key.attempt - 1);
  if (record.ranks.size() > 1) check_gang_answer(key, attempt, instruction);
  // An answer may still be on its way to an agent when the head loses its power, and its last second with it.
  const bool outlived_the_power = power_lost_at_ >= attempt.asked_at;
  require(key.rank > 0 || record.sequence == attempt.requests.size() || outlived_the_power,
          "request {} of {} was acknowledged before it was journalled", attempt.requests.size(),
          describe(key));
  check_durable(key.trial, "answered");
}

void Invariants::check_request(const AttemptKey& key, std::uint64_t sequence, const Json& metrics) {
  const auto& requests = attempts_[key].requests;
  require(sequence >= 1 && sequence <= requests.size() && requests[sequence - 1] == metrics,
          "the journal credits {} with a request {} that it never sent", describe(key), sequence);
  require(sequence == state_.trials.at(key.trial).record.attempts.back().sequence + 1,
          "request {} of {} is journalled twice or out of order", sequence, describe(key));
}

void Invariants::check_start(const AttemptStarted& started, Time time) {
  const auto& [trial, checkpoints] = state_.trials.at(started.trial);
  require(started.ranks.empty() || time <= ending_announced_at_.value_or(time),
          "trial {} was started after the run had begun to end", trial.id);
  require(trial.state == TrialState::pending, "trial {} was started while {}", trial.id,
          name_of(trial.state));
  require(started.ranks.empty() || started.ranks.size() == state_.definition.settings.resources.num_workers,
          "trial {} was started with {} ranks", trial.id, started.ranks.size());
  require(started.attempt == trial.attempts.size() + 1, "trial {} reuses or skips an attempt number",
          trial.id);
  require(checkpoints.empty() ? !started.source : started.source == checkpoints.back().id,
          "trial {} does not continue from its latest checkpoint", trial.id);
}

Invariants::Attempt Invariants::close_accounts(const AttemptEnded& ended) {
  const auto& record = state_.trials.at(ended.trial).record.attempts.back();
  // Power loss can take back an end that was written but not synced.
  auto& [last_closed, all] = last_accounts_[ended.trial];
  if (last_closed == ended.attempt && all.started_at == record.started_at) return all;
  last_closed = ended.attempt;
  all = {.started_at = record.started_at};
  auto fewest_reports = UINT64_MAX;  // Of the ranks that ended of their own accord.
  for (AttemptKey key{ended.trial, ended.attempt}; key.rank < record.ranks.size(); ++key.rank) {
    auto& rank = attempts_[key];
    require(!rank.alive || is_given_up(record.ranks[key.rank]),
            "{} was journalled as ended while its process lived", describe(key));
    if (key.rank == 0) all.exited_cleanly = rank.exited_cleanly;
    all.point = std::max(all.point, rank.point);
    if (rank.exited_cleanly) fewest_reports = std::min(fewest_reports, rank.point.reports);
    all.at_fault = all.at_fault || rank.at_fault;
    all.failed_by_itself = all.failed_by_itself || rank.failed_by_itself;
    all.met_a_shortage = all.met_a_shortage || rank.met_a_shortage;
    all.gpus.insert(all.gpus.end(), rank.gpus.begin(), rank.gpus.end());
    all.host_needed = std::max(all.host_needed, rank.host_needed);
    all.gpu_needed = std::max(all.gpu_needed, rank.gpu_needed);
    if (all.gpu_lease == 0 || (rank.gpu_lease > 0 && rank.gpu_lease < all.gpu_lease))
      all.gpu_lease = rank.gpu_lease;
    if (!rank.alive) {
      attempts_.erase(key);
      continue;
    }
    rank.stale = true;
    --processes_;
    leaders_ -= key.rank == 0 ? 1 : 0;
  }
  all.at_fault = all.at_fault || (fewest_reports < all.point.reports && !agreed_outcome(record));
  return all;
}

void Invariants::check_end(const AttemptEnded& ended) {
  const AttemptKey key{ended.trial, ended.attempt};
  const auto attempt = close_accounts(ended);
  const auto& trial = state_.trials.at(ended.trial).record;
  const auto& record = trial.attempts.back();
  const auto what = [&] { return fmt::format("{} ({})", describe(key), name_of(ended.outcome)); };

  check_pause(ended);
  require(ended.outcome != Outcome::completed || (attempt.exited_cleanly && !attempt.failed_by_itself),
          "{} never exited cleanly", what());
  const bool lost_a_node =
      std::ranges::any_of(record.ranks, [&](const RankLease& lease) { return is_given_up(lease); });
  require(ended.outcome != Outcome::node_lost || lost_a_node, "{} has all its nodes", what());
  // Nobody can tell whose failure it was on a device that broke just then, or once the evidence is gone.
  const bool unknowable =
      (ended.outcome == Outcome::gpu_fault && std::ranges::any_of(attempt.gpus, &VirtualGpu::is_lost)) ||
      lost_a_node || power_lost_at_ >= record.started_at;
  // Or a gang had another reason to end.
  const bool forestalled = record.ranks.size() > 1 && (attempt.met_a_shortage || agreed_outcome(record) ||
                                                       ended.outcome == Outcome::interrupted ||
                                                       ended.outcome == Outcome::gpu_busy || ended.stop);
  const bool is_on_a_new_node = may_blame_its_node(record) && trial.uncharged_setbacks < 2;
  require(ended.charged || !attempt.failed_by_itself || unknowable || forestalled || is_on_a_new_node,
          "{} failed by itself and was not charged", what());
  require(!attempt.failed_by_itself || !ended.detail.ends_with(broken_connection_text),
          "{} is blamed on a rank that only lost another", what());

  const auto budget = state_.definition.settings.failure.max_failures;
  const bool spent = ended.charged ? budget >= 0 && trial.failures + 1 > budget
                                   : ended.setback && trial.uncharged_setbacks + 1 >= 5;
  if (ended.outcome >= Outcome::host_oom && ended.outcome <= Outcome::gpu_fault)
    return check_shortage(ended, attempt, spent);
  require(!ended.charged || attempt.at_fault, "{} was charged for a failure that was not its own", what());
  require(spent == (ended.state == TrialState::errored), "{} left the trial {} after {} failures", what(),
          name_of(ended.state), trial.failures);
}

}  // namespace perdure::sim
