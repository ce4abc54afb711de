#include "sim/fault_injector.hpp"

#include <fmt/format.h>

#include <cmath>
#include <perdure/input_error.hpp>

#include "sim/faulty_seams.hpp"

namespace perdure::sim {
namespace {

constexpr bool is_of_the_link(Fault fault) {
  return fault == Fault::link_delay || fault == Fault::link_drop || fault == Fault::link_repeat;
}

}  // namespace

void check_fault_rule(const FaultRule& rule, const Settings& settings) {
  const auto refuse_if = [&](bool wrong, std::string_view problem) {
    if (wrong) throw InputError(fmt::format("{} {}", name_of(rule.what), problem));
  };
  refuse_if(is_of_the_link(rule.what) && (rule.step || !rule.rate),
            "strikes messages, so it takes a `rate` and no `step`.");
  refuse_if(!rule.step && !rule.rate, "would never strike. Give it a `step` or a `rate`.");
  refuse_if(rule.rate && (std::isnan(*rule.rate) || *rule.rate <= 0 || *rule.rate > 1),
            "needs a `rate` above 0 and at most 1.");
  refuse_if(rule.times == 0U, "would never strike with `times: 0`.");
  refuse_if(rule.actor && rule.what != Fault::actor_crash, "takes no `actor`; only actor_crash does.");
  refuse_if(rule.what == Fault::trial_hang && !settings.failure.hang_timeout,
            "would stall the run for ever. Set failure.hang_timeout.");
  refuse_if((is_of_a_gpu(rule.what) || rule.actor == Role::gpu) && settings.resources.gpus == 0,
            "would find no GPU to strike. Set resources.gpus.");
  refuse_if(rule.what == Fault::link_drop && rule.rate == 1.0 && !rule.times,
            "would stall the run for ever at `rate: 1`. Lower it, or set `times`.");
}

FaultInjector::FaultInjector(FaultPlan plan, World inner, FaultEffects effects, FaultHistory history)
    : inner_(std::move(inner)),
      effects_(std::move(effects)),
      journal_(std::make_unique<Journal>(*this)),
      checkpoints_(std::make_unique<Checkpoints>(*this)),
      link_(std::make_unique<Link>(*this)),
      plan_(std::move(plan)),
      random_(plan_.seed, 0, "faults"),
      history_(std::move(history)) {
  for (const auto& node : inner_.nodes)
    launchers_.push_back(std::make_unique<Processes>(*this, node.launcher));
}

FaultInjector::~FaultInjector() = default;

World FaultInjector::world() const {
  World world{inner_.clock, inner_.executor, *journal_, *checkpoints_, *link_, {}};
  for (std::size_t index = 0; index < launchers_.size(); ++index) {
    const auto& node = inner_.nodes[index];
    world.nodes.push_back(
        {*launchers_[index], node.devices, node.layout, node.working_directory, node.gpu_look_interval});
  }
  return world;
}

void FaultInjector::on_commit(std::span<const Event> events, const RunState& state) {
  for (const auto& event : events) {
    if (std::holds_alternative<SessionStarted>(event.body)) {
      const std::scoped_lock lock(mutex_);
      // Another stream for each session, or a resumed run would meet the very same faults.
      random_ = RandomStream(plan_.seed, state.run.session, "faults");
      for (const auto& [trial, checkpoints] : state.trials)
        history_.highest_step.try_emplace(trial.id, trial.judged_step);
      session_started_ = true;
      if (state.definition.settings.resources.gpus == 0) continue;
      for (const auto& node : inner_.nodes) gpus_ += node.devices.inventory().gpus.size();
      gpus_ = std::max<std::uint64_t>(gpus_, 1);  // They may all be on agents.
    } else if (const auto* report = std::get_if<Reported>(&event.body)) {
      for (const auto& rule : rules_for_report(*report)) {
        // With no checkpoint due, only the journal is sure to meet it.
        if (rule.what == Fault::disk_full) {
          fill_disk(/*leave_journal_room=*/report->verdict.save);
        } else {
          inject(rule.what, report->trial, rule.actor);
        }
      }
    }
  }
}

void FaultInjector::inject(Fault fault, std::optional<TrialId> trial, std::optional<Role> actor) {
  const bool may_be_remote = is_of_a_node(fault) || fault == Fault::trial_crash || fault == Fault::trial_hang;
  if (may_be_remote && effects_.strike_agent && effects_.strike_agent(fault, trial)) return;
  if (is_of_a_node(fault)) return;
  if (is_of_a_gpu(fault)) {
    const auto victim = find_victim(trial);
    return effects_.strike_gpu(fault, victim ? std::optional(victim->first) : std::nullopt);
  }
  switch (fault) {
    case Fault::trial_crash:
      return crash_trial(trial);
    case Fault::actor_crash:
      return crash_actor(trial, actor);
    case Fault::interrupt:
      effects_.struck(fault, {});
      return effects_.interrupt();
    case Fault::runtime_crash:
    case Fault::power_loss:
      effects_.struck(fault, {});
      return effects_.kill_runtime(fault == Fault::power_loss);
    case Fault::disk_full:
      return fill_disk(/*leave_journal_room=*/true);
    default: {
      const bool is_for_any_trial =
          fault == Fault::write_failure || fault == Fault::sync_failure || fault == Fault::warm_start_failure;
      const std::scoped_lock lock(mutex_);
      armed_.emplace(fault, is_for_any_trial ? std::nullopt : trial);
    }
  }
}

FaultHistory FaultInjector::history() {
  const std::scoped_lock lock(mutex_);
  return history_;
}

void FaultInjector::stop() {
  const std::scoped_lock lock(mutex_);
  plan_.rules.clear();
  armed_.clear();
}

void FaultInjector::crash_actor(std::optional<TrialId> trial, std::optional<Role> actor) {
  const auto gpus = [this] {
    const std::scoped_lock lock(mutex_);
    return gpus_;
  }();
  const auto role =
      actor ? *actor
            : static_cast<Role>(draw(static_cast<std::uint64_t>(gpus > 0 ? Role::gpu : Role::trial)));
  std::uint64_t index = role == Role::worker && !inner_.nodes.empty() ? draw(inner_.nodes.size() - 1) : 0;
  if (role == Role::gpu && gpus > 0) index = draw(gpus - 1);
  if (role == Role::trial) {
    const auto victim = find_victim(trial);
    if (!victim && !trial) return;
    index = victim ? victim->first.trial : *trial;
  }
  effects_.struck(Fault::actor_crash, {});
  effects_.crash_actor(role, index);
}

void FaultInjector::crash_trial(std::optional<TrialId> trial) {
  const auto victim = find_victim(trial);
  if (!victim) return;
  effects_.struck(Fault::trial_crash, victim->first);
  kill(victim->first, *victim->second, Fault::trial_crash);
}

void FaultInjector::kill(const AttemptKey& key, Launcher& launcher, Fault why) {
  {
    const std::scoped_lock lock(mutex_);
    killed_.emplace(key, why);
  }
  launcher.terminate(key, Duration::zero());
}

void FaultInjector::fill_disk(bool leave_journal_room) {
  // Often none; sometimes enough for the run to end in good order.
  const auto room = leave_journal_room && draw(1) == 1 ? draw(200) : 0;
  const std::scoped_lock lock(mutex_);
  if (!journal_room_) journal_room_ = room;
}

bool FaultInjector::meets_full_disk(bool for_the_journal) {
  std::unique_lock lock(mutex_);
  if (!journal_room_) return false;
  if (for_the_journal && *journal_room_ > 0) {
    --*journal_room_;
    return false;
  }
  const bool first = !std::exchange(full_disk_was_met_, true);
  lock.unlock();
  if (first) effects_.struck(Fault::disk_full, {});
  return true;
}

bool FaultInjector::spend(std::size_t rule) {
  auto& strikes = history_.strikes[rule];
  if (strikes == plan_.rules[rule].times) return false;
  ++strikes;
  return true;
}

std::vector<FaultRule> FaultInjector::rules_for_report(const Reported& report) {
  const std::scoped_lock lock(mutex_);
  if (!session_started_) return {};
  auto& highest = history_.highest_step[report.trial];
  const auto before = std::exchange(highest, std::max(highest, report.step));
  std::vector<FaultRule> striking;
  for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
    const auto& rule = plan_.rules[index];
    if (is_of_the_link(rule.what) || rule.trial.value_or(report.trial) != report.trial) continue;
    if (rule.step && (before >= *rule.step || report.step < *rule.step)) continue;
    if (rule.rate) {
      // By the report's identity and not its timing, so that a real run repeats too.
      RandomStream stream(plan_.seed, report.trial,
                          fmt::format("{}/{}/{}", index, report.attempt, report.step));
      if (stream.unit() >= *rule.rate) continue;
    }
    if (spend(index)) striking.push_back(rule);
  }
  return striking;
}

bool FaultInjector::strikes_message(Fault fault, std::optional<TrialId> trial) {
  if (take_armed(fault, trial)) return true;
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
    const auto& rule = plan_.rules[index];
    if (rule.what != fault || (rule.trial && rule.trial != trial)) continue;
    if (random_.unit() < rule.rate && spend(index)) return true;
  }
  return false;
}

bool FaultInjector::take_armed(Fault fault, std::optional<TrialId> trial) {
  const std::scoped_lock lock(mutex_);
  return armed_.extract({fault, trial}) || armed_.extract({fault, std::nullopt});
}

std::optional<std::pair<AttemptKey, Launcher*>> FaultInjector::find_victim(std::optional<TrialId> trial) {
  const std::scoped_lock lock(mutex_);
  if (live_.empty()) return std::nullopt;
  if (!trial) return *std::next(live_.begin(), static_cast<std::ptrdiff_t>(random_.up_to(live_.size() - 1)));
  const auto found = live_.lower_bound({*trial, 0, 0});
  if (found == live_.end() || found->first.trial != *trial) return std::nullopt;
  return *found;
}

std::uint64_t FaultInjector::draw(std::uint64_t last) {
  const std::scoped_lock lock(mutex_);
  return random_.up_to(last);
}

}  // namespace perdure::sim
