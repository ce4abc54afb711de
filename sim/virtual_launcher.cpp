#include "sim/virtual_launcher.hpp"

#include <csignal>

namespace perdure::sim {
namespace {

Exit killed_by(int signal) {
  return {.kind = ExitKind::signalled,
          .code = signal,
          .detail = fmt::format("it was killed by signal {}", signal)};
}

}  // namespace

VirtualLauncher::VirtualLauncher(VirtualTime& time, SimulatedCluster cluster, VirtualCheckpoints& checkpoints,
                                 VirtualDevices& devices,
                                 std::function<Program(const ProcessSpec&)> program_for, Tap tap,
                                 DiskAccess disk)
    : time_(time),
      cluster_(std::move(cluster)),
      checkpoints_(checkpoints),
      devices_(devices),
      program_for_(std::move(program_for)),
      tap_(std::move(tap)),
      disk_(std::move(disk)) {}

void VirtualLauncher::start(ProcessSpec spec, Listener listener) {
  if (time_.stopped()) return;
  devices_.enter(spec);
  tap_.started(spec);
  const auto key = spec.key;
  auto program = program_for_(spec);
  auto& process = processes_[key] = {std::move(spec), std::move(listener), std::move(program)};
  time_.after_about(cluster_.start_time, later(process, [this](Process& started) {
                      if (!disk_.ferry || started.spec.checkpoint.empty()) return begin(started);
                      say(started, {.body = Transfer{true}});
                      disk_.ferry(later(started, [this](Process& supplied) {
                        say(supplied, {.body = Transfer{false}});
                        begin(supplied);
                      }));
                    }));
}

void VirtualLauncher::reply(const AttemptKey& key, ProcessReply reply) {
  auto* process = find_live(key);
  if (process == nullptr || !std::exchange(process->waiting, false)) return;
  tap_.answered(key, reply.instruction);
  devices_.allow(key, reply.gpu_allowance);
  if (reply.instruction == Instruction::stop) return exit(*process, {});
  if (reply.instruction == Instruction::proceed) return compute(*process);
  const auto id = RunLayout::checkpoint_at(reply.directory).value_or(CheckpointId{});
  time_.after_about(cluster_.save_time, later(*process, [this, id](Process& saver) {
                      if (!disk_.ferry) return save(saver, id);
                      say(saver, {.body = Transfer{true}});
                      disk_.ferry(later(saver, [this, id](Process& delivered) { save(delivered, id); }));
                    }));
}

void VirtualLauncher::save(Process& process, const CheckpointId& id) {
  const bool is_agent = disk_.is_awaited != nullptr;
  if (!is_agent || disk_.is_awaited(id))
    checkpoints_.stage(id, process.progress, process.spec.key.rank, is_agent);
  say(process, {.body = Saved{}});
}

void VirtualLauncher::break_connection(const AttemptKey& key) {
  auto* process = find_live(key);
  if (process == nullptr || !process->computing) return;
  exit(*process, {.code = 1, .detail = std::string(broken_connection_text), .secondary = true});
}

void VirtualLauncher::terminate(const AttemptKey& key, Duration grace) {
  auto* process = find_live(key);
  if (process == nullptr) return;
  process->terminated = true;
  if (grace == Duration::zero()) return exit(*process, killed_by(SIGKILL));
  if (!process->program.ignores_sigterm) return exit(*process, killed_by(SIGTERM));
  time_.after(grace, later(*process, [this](Process& stubborn) { exit(stubborn, killed_by(SIGKILL)); }));
}

std::function<void()> VirtualLauncher::later(const Process& process, std::function<void(Process&)> action) {
  return [this, key = process.spec.key, action = std::move(action)] {
    if (auto* live = find_live(key)) action(*live);
  };
}

VirtualLauncher::Process* VirtualLauncher::find_live(const AttemptKey& key) {
  const auto found = processes_.find(key);
  return time_.stopped() || found == processes_.end() || found->second.exiting ? nullptr : &found->second;
}

void VirtualLauncher::begin(Process& process) {
  if (process.program.doom) return exit(process, *process.program.doom);
  if (!process.program.step)
    return exit(process, {.kind = ExitKind::not_started, .detail = "there is no such program"});
  if (const auto source = RunLayout::checkpoint_at(process.spec.checkpoint)) {
    const auto* stored = checkpoints_.find(*source);
    if (stored == nullptr)
      return exit(process, {.kind = ExitKind::not_started, .detail = "its checkpoint is gone"});
    process.progress = stored->saved(process.spec.key.rank);
  }
  // A clone counts its own steps, whatever the checkpoint's.
  process.progress.step = process.spec.step;
  if (process.spec.parse.empty() && !process.program.mute) say(process, {.body = Ready{}});
  compute(process);
}

void VirtualLauncher::compute(Process& process) {
  if (process.progress.complete) return exit(process, {});
  const auto& spec = process.spec;
  StepResult result;
  try {
    result =
        process.program.step({spec.key.trial, spec.key.attempt, spec.seed, spec.params,
                              process.progress.step + 1, process.progress.state, spec.step, spec.key.rank});
    if (!result.metrics.is_object()) throw InputError("metrics must be a map, such as {{\"loss\", 0.5}}");
  } catch (const std::exception& error) {
    return exit(process, {.code = 1, .detail = error.what()});
  }
  if (!take_memory(process, result)) return;
  const auto offer = result.can_save && spec.parse.empty() ? SaveOffer::able : SaveOffer::no;
  ProcessEvent event;
  if (result.partial) {
    event.body = Log{finite_json(std::move(result.metrics)), offer};
  } else {
    event.body = Report{finite_json(std::move(result.metrics)), offer};
    ++process.progress.step;
    process.progress.complete = result.last;
  }
  auto speak = later(process, [this, event](Process& speaker) {
    if (speaker.program.mute) return compute(speaker);
    say(speaker, event);
  });
  process.computing = true;
  if (!devices_.compute(spec.key, result, speak)) time_.after(result.duration, std::move(speak));
}

bool VirtualLauncher::take_memory(Process& process, const StepResult& step) {
  const auto& key = process.spec.key;
  tap_.stepped(key, step);
  if (const auto killed = devices_.take_host_memory(key, step.memory)) {
    if (auto* victim = find_live(killed->first)) exit(*victim, killed->second);
    if (killed->first == key) return false;
  }
  const auto failure = devices_.take_gpu_memory(key, step.gpu_memory);
  if (!failure) return true;
  // A step reaches its peak halfway through.
  auto wasted = step;
  wasted.duration = failure->requested > 0 ? step.duration / 2 : Duration::zero();
  auto fail = later(process, [this, failure](Process& failing) { exit(failing, *failure); });
  if (!devices_.compute(key, wasted, fail)) time_.after(wasted.duration, std::move(fail));
  return false;
}

void VirtualLauncher::say(Process& process, ProcessEvent event) const {
  event.key = process.spec.key;
  process.computing = false;
  process.waiting =
      !std::holds_alternative<Ready>(event.body) && !std::holds_alternative<Transfer>(event.body);
  tap_.spoke(event);
  if (std::holds_alternative<Exit>(event.body)) {
    event.usage = devices_.leave(event.key);
  } else if (process.waiting) {
    event.usage = devices_.pause(event.key);
  }
  process.listener(std::move(event));
}

void VirtualLauncher::exit(Process& process, Exit how) {
  process.exiting = true;
  devices_.stop_computing(process.spec.key);
  how.terminated = process.terminated;
  time_.after_about(cluster_.exit_time, [this, key = process.spec.key, how] {
    auto gone = processes_.extract(key);
    say(gone.mapped(), {.body = how});
  });
}

}  // namespace perdure::sim
