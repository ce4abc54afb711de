#include "actors/actor.hpp"
#include "actors/launch.hpp"
#include "actors/spawn.hpp"
#include "messages/bytes.hpp"

namespace perdure {
namespace {

/// Runs one node's processes for the head, numbers their requests, and enforces `hang_timeout`. A process's
/// GPUs have their say before it starts, and before the head hears anything of it. In an agent it also sends
/// the heartbeats, and finishes when the node is to leave or start afresh.
class WorkerActor : public Actor<WorkerActor, WorkerHandle, NodeContext> {
 public:
  WorkerActor(Setup setup, std::shared_ptr<NodeMemory> memory)
      : Actor(std::move(setup)),
        node_(world().node),
        info_(node_.devices.inventory()),
        memory_(std::move(memory)) {}

  void start() {
    const auto send = sender_to(handle());
    world().link.attach_node(info_.name, send);
    memory_->inbox.attend([this, send] { send(Continuation{[this] { read_inbox(); }}); });
    obey(Probe{});
    read_inbox();
    on_alarm();
  }

  using Actor::on;
  void on(const ToNode& message) {
    std::visit([this](const auto& body) { obey(body); }, message.body);
  }

  void on(DrainNode) {
    if (memory_->head) memory_->head->drain(now());
    watch_head();
  }

  void on(GpuAttends gpu) {
    gpus_.insert_or_assign(gpu.uuid, std::move(gpu.actor));
    for (const auto& [key, process] : memory_->processes) tell_gpus(process);
  }

  void on(TenancyNews news) {
    const auto key = news.key;
    auto* process = find(key);
    if (process == nullptr) return;
    process->gpus.hear(std::move(news));
    if (process->unstarted) {
      start_if_admitted(key, *process);
    } else if (process->gpus.eviction() && !process->exit && !std::exchange(process->evicted, true)) {
      node_.launcher.terminate(key, Duration::zero());
    }
    send_news(key, *process);
    if (memory_->disowned_up_to) watch_head();
  }

  void on_alarm() {
    for (auto& [key, process] : memory_->processes) {
      if (process.has_news()) {
        if (now() >= process.sent_at + resend_interval) send_news(key, process);
        wake_at(process.sent_at + resend_interval);
      }
      const auto lapse = process.take_lapse(now());
      if (lapse == HeldProcess::Lapse::tell_head) send_news(key, process);
      if (lapse == HeldProcess::Lapse::kill) node_.launcher.terminate(key, Duration::zero());
      watch_deadline(process);
    }
    watch_head();
  }

 private:
  // The head.

  [[nodiscard]] bool is_draining() const { return memory_->head && memory_->head->draining(); }

  void watch_head() {
    if (!memory_->head) return;
    const auto has_exited = [](const auto& entry) { return entry.second.exit.has_value(); };
    if (memory_->disowned_up_to) {
      if (std::ranges::all_of(memory_->processes, has_exited)) self()->quit();
      return;
    }
    const bool idle = memory_->processes.empty();
    const auto duty = memory_->head->take_duty(now(), idle);
    if (duty == HeadWatch::Duty::beat) report(Heartbeat{info_, is_draining()});
    if (duty == HeadWatch::Duty::beat || duty == HeadWatch::Duty::none)
      return wake_at(memory_->head->next_duty(idle));
    memory_->end = duty == HeadWatch::Duty::leave ? NodeEnd::Reason::drained : NodeEnd::Reason::head_gone;
    self()->quit();
  }

  void obey(const Probe&) {
    if (memory_->head) {
      if (!memory_->disowned_up_to) report(Heartbeat{info_, is_draining()});
    } else {
      report(info_);
    }
  }

  void obey(const Acknowledge& terms) {
    if (memory_->head) memory_->head->hear_from_head(terms);
    watch_head();
  }

  void obey(const Disown& order) {
    if (!memory_->head || order.incarnation != memory_->incarnation || memory_->disowned_up_to) return;
    memory_->disowned_up_to = order.newest;
    std::size_t live = 0;
    for (auto& [key, process] : memory_->processes) {
      if (process.exit) continue;
      ++live;
      end_process(key, process, Duration::zero());
    }
    if (!is_draining() && session().on_disowned) session().on_disowned(live);
    watch_head();
  }

  // Processes.

  void obey(const SetWish& order) {
    if (const auto gpu = gpus_.find(order.uuid); gpu != gpus_.end()) tell(gpu->second, order);
  }

  void obey(Launch launch) {
    if (launch.incarnation != memory_->incarnation || memory_->disowned_up_to) return;
    const auto key = launch.key;
    if (is_draining()) {
      // The head has missed the news, and would otherwise try here again at once.
      report(Heartbeat{info_, true});
      bury_unborn(key);
    }
    if (is_new(key)) {
      auto& rendezvous = launch.gang.rendezvous;
      const auto& address = launch.gang.address.empty() ? info_.address : launch.gang.address;
      if (launch.world_size > 1 && key.rank == 0)
        rendezvous = {launch.gang.nodes > 1 ? address : "127.0.0.1", node_.devices.free_port()};
      auto& process = memory_->processes[key] = {
          .hang_timeout = launch.hang_timeout,
          .memory_limit = launch.memory_is_limit ? std::optional(launch.memory) : std::nullopt,
          .has_fellows = launch.world_size > 1,
          .hang_is_for_the_head = launch.world_size > 1 && launch.parse.empty(),
          .rendezvous = rendezvous,
          .gpus = Tenancies(launch),
          .unstarted = process_spec_of(launch, node_.layout, node_.working_directory, info_.adapter)};
      tell_gpus(process);
      start_if_admitted(key, process);
    }
    if (auto* process = find(key)) {
      report(Launched{key, process->ready, process->rendezvous});
      send_news(key, *process);
    }
  }

  /// True only the first time.
  bool is_new(const AttemptKey& key) {
    auto& newest = memory_->newest_attempt[{key.trial, key.rank}];
    return std::exchange(newest, std::max(newest, key.attempt)) < key.attempt;
  }

  /// Unless it has been launched, it never will be.
  void bury_unborn(const AttemptKey& key) {
    if (!is_new(key)) return;
    memory_->processes[key] = {.exit = Exit{.kind = ExitKind::not_started, .terminated = true},
                               .exited_at = now()};
  }

  void obey(const Answer& answer) {
    auto* process = find(answer.key);
    if (process == nullptr || !process->request || process->sequence != answer.sequence) return;
    process->answered = answer.sequence;
    if (answer.instruction == Instruction::save && !process->offers_to_save()) {
      // A follower with nothing to add to the leader's checkpoint waits for its commit unawares.
      process->ask(answer.key, Saved{});
      return send_news(answer.key, *process);
    }
    process->request.reset();
    ProcessReply reply{.instruction = answer.instruction, .gpu_allowance = process->gpus.allowance()};
    if (answer.instruction == Instruction::save) {
      const auto staged = node_.layout.staged(answer.checkpoint);
      reply.directory = process->has_fellows ? RunLayout::rank_in(staged, answer.key.rank) : staged;
    }
    if (answer.instruction == Instruction::stop) process->expect_exit(now());
    process->expect_news(now());
    watch_deadline(*process);
    node_.launcher.reply(answer.key, std::move(reply));
  }

  void obey(const Terminate& order) {
    if (order.incarnation != memory_->incarnation) return;
    bury_unborn(order.key);
    auto* process = find(order.key);
    if (process == nullptr) return;
    if (process->exit) return send_news(order.key, *process);
    end_process(order.key, *process, order.grace);
  }

  void end_process(const AttemptKey& key, HeldProcess& process, Duration grace) {
    process.asked_to_end = true;
    if (!process.unstarted) node_.launcher.terminate(key, grace);
  }

  void obey(const Forget& order) {
    auto* process = find(order.key);
    if (process == nullptr || !process->exit || !process->gpus.answered()) return;
    process->gpus.advance(TenancyPhase::forgotten);
    tell_gpus(*process);
    memory_->processes.erase(order.key);
    if (is_draining()) watch_head();
  }

  void start_if_admitted(const AttemptKey& key, HeldProcess& process) {
    if (!process.gpus.answered()) return;
    auto spec = *std::exchange(process.unstarted, std::nullopt);
    if (process.gpus.eviction() || process.asked_to_end)
      return note(process, {key, Exit{.kind = ExitKind::not_started, .terminated = process.asked_to_end}});
    spec.gpu_allowance = process.gpus.allowance();
    process.expect_news(now());
    watch_deadline(process);
    node_.launcher.start(std::move(spec),
                         [memory = memory_](ProcessEvent event) { memory->inbox.push(std::move(event)); });
  }

  void read_inbox() {
    for (auto& event : memory_->inbox.take()) {
      const auto key = event.key;
      auto& process = memory_->processes.at(key);
      note(process, std::move(event));
      send_news(key, process);
    }
    if (memory_->disowned_up_to) watch_head();
  }

  void note(HeldProcess& process, ProcessEvent event) {
    if (auto* ready = std::get_if<Ready>(&event.body)) {
      process.ready = true;
      return report(
          Launched{event.key, true, process.rendezvous, std::nullopt, std::move(ready->fresh_because)});
    }
    const bool concerns_gpus = !std::holds_alternative<Transfer>(event.body);
    process.note(std::move(event), now());
    watch_deadline(process);
    if (concerns_gpus) tell_gpus(process);
  }

  /// A GPU whose actor is not there yet is told when it comes.
  void tell_gpus(const HeldProcess& process) {
    for (const auto& tenancy : process.gpus.messages()) {
      if (const auto gpu = gpus_.find(tenancy.lease.uuid); gpu != gpus_.end()) tell(gpu->second, tenancy);
    }
  }

  [[nodiscard]] MemoryLevels levels_of(const HeldProcess& process) const {
    std::uint64_t others = 0;
    for (const auto& [key, other] : memory_->processes)
      others += &other == &process ? 0 : other.usage.host_now;
    return {.host = {process.usage.host_peak, process.memory_limit.value_or(excess(info_.memory, others))},
            .gpu = process.gpus.level()};
  }

  void send_news(const AttemptKey& key, HeldProcess& process) {
    if (!process.has_news()) return;
    if (process.exit) {
      report(Exited{key, process.gpus.explain(*process.exit, process.evicted && !process.asked_to_end),
                    process.hung && process.exit->terminated, levels_of(process), process.gpus.room(),
                    process.gpus.statuses(), process.answered, now() - process.exited_at, is_draining()});
    } else if (process.request) {
      process.request->memory = levels_of(process);
      report(*process.request);
    } else {
      report(Launched{key, process.ready, process.rendezvous, process.sequence});
    }
    process.sent_at = now();
    wake_at(process.sent_at + resend_interval);
  }

  void watch_deadline(const HeldProcess& process) {
    if (process.kill_at) wake_at(*process.kill_at);
  }

  HeldProcess* find(const AttemptKey& key) {
    const auto found = memory_->processes.find(key);
    return found == memory_->processes.end() ? nullptr : &found->second;
  }

  template <class Body>
  void report(Body body) {
    world().link.send(ToHead{info_.name, std::move(body), memory_->incarnation});
  }

  const LocalNode& node_;
  NodeInfo info_;
  std::shared_ptr<NodeMemory> memory_;
  std::map<std::string, GpuHandle> gpus_;
};

}  // namespace

WorkerHandle spawn_worker(caf::actor_system& system, SharedNodeContext context,
                          const std::shared_ptr<NodeMemory>& memory) {
  return WorkerActor::spawn(system, std::move(context), memory);
}

}  // namespace perdure
