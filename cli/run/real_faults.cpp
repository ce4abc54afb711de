#include "cli/run/real_faults.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <perdure/input_error.hpp>

#include "cli/views/fault_counts.hpp"

namespace perdure {
namespace {

/// Flips a byte of some file, which changes no size and so leaves only the checksum to notice.
bool flip_a_byte_under(const std::filesystem::path& directory) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(directory, error), end; entry != end;
       entry.increment(error)) {
    // A link of either kind may lead to the user's own data.
    if (entry->is_symlink(error) || !entry->is_regular_file(error) || entry->hard_link_count(error) != 1)
      continue;
    std::fstream file(entry->path(), std::ios::in | std::ios::out | std::ios::binary);
    if (char byte = 0; file.get(byte) && file.seekp(0).put(static_cast<char>(~byte)).flush()) return true;
  }
  return false;
}

void corrupt_directory(const std::filesystem::path& directory) {
  if (!flip_a_byte_under(directory)) std::ofstream(directory / "injected-damage") << "bad_checkpoint\n";
}

/// As it would be written in a plan.
std::string rule_text(const FaultRule& rule) {
  auto text = fmt::format("{{what: {}", name_of(rule.what));
  if (rule.actor) text += fmt::format(", actor: {}", name_of(*rule.actor));
  if (rule.trial) text += fmt::format(", trial: {}", *rule.trial);
  if (rule.step) text += fmt::format(", step: {}", *rule.step);
  if (rule.rate) text += fmt::format(", rate: {}", *rule.rate);
  if (rule.times) text += fmt::format(", times: {}", *rule.times);
  return text + "}";
}

}  // namespace

void check_real_fault(const FaultRule& rule, const Settings& settings) {
  if (rule.what == Fault::power_loss) {
    throw InputError(
        "power_loss cannot be done to a real machine. Use runtime_crash, or give this plan to `perdure "
        "simulate`.");
  }
  if (sim::is_of_a_gpu(rule.what))
    throw InputError(fmt::format("{} cannot be done to a real GPU. Give this plan to `perdure simulate`.",
                                 name_of(rule.what)));
  if (sim::is_of_a_node(rule.what)) {
    throw InputError(fmt::format(
        "{} cannot be done to a real node. Signal its agent, or give this plan to `perdure simulate`.",
        name_of(rule.what)));
  }
  sim::check_fault_rule(rule, settings);
}

RealFaults::RealFaults(FaultPlan plan, RunLayout layout)
    : plan_(std::move(plan)), layout_(std::move(layout)), strikes_(plan_.rules.size()) {}

World RealFaults::attach(const World& real, SessionControls controls) {
  controls_ = std::move(controls);
  const auto outermost = [&] { return injectors_.empty() ? real : injectors_.back().world(); };
  for (std::size_t rule = 0; rule < plan_.rules.size(); ++rule) {
    // With one seed, rules of equal rate would always strike together.
    injectors_.emplace_back(FaultPlan{plan_.seed + rule, {plan_.rules[rule]}}, outermost(), effects_of(rule));
  }
  return outermost();
}

void RealFaults::on_commit(std::span<const Event> events, const RunState& state) {
  for (auto& injector : injectors_) injector.on_commit(events, state);
}

sim::FaultEffects RealFaults::effects_of(std::size_t rule) {
  sim::FaultEffects effects;
  effects.struck = [this, rule](Fault fault, const std::optional<AttemptKey>& key) {
    // The effects of these two know the victim, and announce it themselves.
    if (fault == Fault::actor_crash || fault == Fault::bad_checkpoint) return;
    announce(rule, key ? fmt::format(": trial {}, attempt {}", key->trial, key->attempt) : "");
  };
  effects.crash_actor = [this, rule](Role role, std::uint64_t index) {
    announce(rule, role == Role::trial ? fmt::format(": the actor of trial {}", index)
                                       : fmt::format(": the {} actor", name_of(role)));
    controls_.crash(role, index);
  };
  effects.damage_checkpoint = [this, rule](const CheckpointId& id) {
    announce(rule, fmt::format(": trial {}, checkpoint {}", id.trial, RunLayout::name(id)));
    corrupt_directory(layout_.checkpoint(id));
  };
  effects.interrupt = [this] { controls_.interrupt(false); };
  effects.kill_runtime = [this](bool) {
    controls_.console->flush();
    ::kill(::getpid(), SIGKILL);
  };
  effects.after = [this](Duration delay, std::function<void()> job) { timer_.after(delay, std::move(job)); };
  return effects;
}

void RealFaults::announce(std::size_t rule, std::string_view victim) {
  const std::scoped_lock lock(mutex_);
  ++strikes_[rule];
  controls_.console->print(
      {fmt::format("Injected {} (rule {}){}", name_of(plan_.rules[rule].what), rule + 1, victim)});
}

std::string RealFaults::summary() const {
  if (plan_.rules.empty()) return "";
  FaultCounts by_kind;
  std::string idle_rules;
  for (std::size_t rule = 0; rule < plan_.rules.size(); ++rule) {
    if (strikes_[rule] > 0) {
      by_kind[plan_.rules[rule].what] += strikes_[rule];
    } else {
      idle_rules += fmt::format("  rule {} never struck: {}\n", rule + 1, rule_text(plan_.rules[rule]));
    }
  }
  return fmt::format("\nFaults injected: {}\n{}", faults_text(by_kind), idle_rules);
}

}  // namespace perdure
