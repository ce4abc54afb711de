#include "messages/codec.hpp"
#include "messages/schema_json.hpp"
#include "policy/verdict.hpp"
#include "sim/engine.hpp"
#include "sim/incarnation.hpp"
#include "sim/invariants.hpp"
#include "sim/recovery_tally.hpp"
#include "sim/trace.hpp"
#include "sim/virtual_agents.hpp"
#include "sim/virtual_cluster.hpp"

namespace perdure {
namespace {

/// Long enough for a message to outlive the attempt that it is about.
constexpr Duration simulated_link_delay = std::chrono::seconds(20);

}  // namespace

/// What outlasts a session: the disk, and those who watch.
class SimulatedRun::Machine {
 public:
  Machine(SimulatedRun& run, Simulation& simulation, SimulatedCluster cluster, FaultPlan plan)
      : invariants(simulation, journal, checkpoints, cluster.disk_time),
        run_(run),
        simulation_(simulation),
        plan_(std::move(plan)),
        number_(simulation.engine_->runs++),
        random_(simulation.seed(), number_, "machine"),
        hardware_(simulation, std::move(cluster), number_, simulation.engine_->named_clusters),
        agents_(rig_for_agents(), cluster_, RandomStream(simulation.seed(), number_, "agents")) {
    journal.on_write = [this](bool synced) { invariants.journal_written(synced); };
    checkpoints.on_removal = [this](const CheckpointId& id, const auto& stored, bool set_aside) {
      invariants.checkpoint_removed(id, stored, set_aside);
      tally.saw_removal(id, invariants.journalled());
    };
    invariants.on_journalled = [this](const Event& event, const RunState& before) {
      trace.add(simulation_.now(), encode(event), [&] { return "journal " + dump(event_json(event)); });
      tally.saw(event, before);
    };
  }

  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() {
    if (current_) current_->die();
  }

  void start(const Resume& resume) {
    const auto& journalled = invariants.journalled();
    auto session = run_.prepare_session(resume, journalled.run.events > 0 ? &journalled.definition : nullptr);
    const auto& settings = session.definition.settings;
    for (const auto& rule : plan_.rules) check_rule(rule, settings);
    hardware_.check_room(settings.resources);
    invariants.session_begins(session, hardware_.devices_of(0).inventory(), hardware_.own_nodes());
    for (std::size_t node = 0; node < cluster_.nodes; ++node) hardware_.mend_gpus(node);
    settings_ = settings;
    current_ = boot();
    agents_.connect(current_->injector->world().link, settings);
    session.accepts_agents = cluster_.agents > 0;
    watch(session);
    ++simulation_.engine_->live_trees;
    run_.spawn_session(simulation_.system(), current_->injector->world(), std::move(session));
  }

  void inject(Fault fault, std::optional<TrialId> trial) {
    // A copy, since the fault may end this incarnation.
    if (const auto alive = current_) {
      // The injector knows of no trial on an agent.
      if (!trial && fault == Fault::actor_crash && cluster_.agents > 0) trial = draw_running_trial();
      alive->injector->inject(fault, trial);
    } else if (sim::is_of_a_node(fault)) {
      strike_agent(fault, trial);
    } else if (fault == Fault::power_loss) {
      note(fault, {});
      lose_power();
    }
  }

  void check_rule(const FaultRule& rule, const Settings& settings) const {
    if (sim::is_of_a_node(rule.what) && cluster_.agents == 0)
      throw InputError(
          fmt::format("{} would find no agent to strike. Set the cluster's `agents`.", name_of(rule.what)));
    sim::check_fault_rule(rule, settings);
  }

  void stop_faults() {
    plan_.rules.clear();
    if (current_) current_->injector->stop();
  }

  sim::VirtualJournal journal;
  sim::VirtualCheckpoints checkpoints;
  sim::Invariants invariants;
  sim::RecoveryTally tally;
  sim::Trace trace;
  std::map<Fault, std::uint64_t> faults;

 private:
  void strike_gpu(Fault fault, const std::optional<AttemptKey>& key) {
    const auto node = random_.up_to(cluster_.nodes - 1);
    const auto& choice = key ? invariants.gpus_of(*key) : hardware_.gpus_of(node);
    if (choice.empty()) return;
    note(fault, {});
    choice.at(random_.up_to(choice.size() - 1))->strike(fault);
    if (fault == Fault::gpu_lost && !key && agents_.has(node)) agents_.reboot_later(node);
  }

  std::optional<TrialId> draw_running_trial() {
    const auto keys = invariants.processes_on(random_.up_to(cluster_.nodes - 1));
    if (keys.empty()) return std::nullopt;
    return std::next(keys.begin(), static_cast<std::ptrdiff_t>(random_.up_to(keys.size() - 1)))->trial;
  }

  bool strike_agent(Fault fault, std::optional<TrialId> trial) {
    if (cluster_.agents == 0) return false;
    const auto& trials = invariants.journalled().trials;
    auto node = sim::is_of_a_node(fault) ? hardware_.own_nodes() + random_.up_to(cluster_.agents - 1)
                                         : random_.up_to(cluster_.nodes - 1);
    if (trial && *trial < trials.size() && trials[*trial].record.state == TrialState::running) {
      const auto& ranks = trials[*trial].record.attempts.back().ranks;
      node = sim::node_number(ranks.at(random_.up_to(ranks.size() - 1)).node);
    }
    if (agents_.has(node)) agents_.strike(node, fault, trial);
    return agents_.has(node);
  }

  void crash_actor(Role role, std::uint64_t index) {
    const auto node = cluster_.agents > 0 && belongs_to_node(role) ? random_.up_to(cluster_.nodes - 1) : 0;
    if (belongs_to_node(role) && agents_.has(node)) return agents_.crash_actor(node, role);
    run_.crash_actor(role, index);
  }

  /// In half of all gangs, one rank's death shows in the others' collectives.
  void break_connections_to(const AttemptKey& dead) {
    if (dead.trial % 2 == 1) return;
    for (const auto& [key, node] : invariants.fellows_of(dead)) {
      if (!agents_.has(node) && !current_) continue;
      auto* machine = agents_.has(node) ? agents_.hardware(node) : current_->nodes.at(node).get();
      if (machine != nullptr) machine->launcher.break_connection(key);
    }
  }

  void node_died(std::size_t node) {
    const auto dead = invariants.processes_on(node);
    invariants.node_died(node);
    for (const auto& key : dead) break_connections_to(key);
  }

  sim::VirtualAgents::Rig rig_for_agents() {
    const auto equip_agent = [this](std::size_t node, sim::VirtualTime& time, sim::Ferry ferry,
                                    const std::optional<Exit>& doom) {
      hardware_.mend_gpus(node);
      const auto is_awaited = [this](const CheckpointId& id) {
        return awaited_checkpoint(invariants.journalled().trials.at(id.trial).record) == id;
      };
      return equip(node, time, {is_awaited, std::move(ferry)}, doom);
    };
    return {simulation_,
            simulation_.engine_->live_trees,
            journal,
            checkpoints,
            equip_agent,
            [this](std::size_t node) { node_died(node); },
            [this](Fault fault, const auto& key) { note(fault, key); },
            [this](const auto& actor, const auto& failure) { invariants.actor_restarted(actor, failure); }};
  }

  std::unique_ptr<sim::VirtualNode> equip(std::size_t node, sim::VirtualTime& time,
                                          const sim::DiskAccess& disk, const std::optional<Exit>& doom = {}) {
    // Half of all trials, to cover both ways of being terminated.
    const auto program_for = [this, doom, step = run_.experiment().trial](const ProcessSpec& spec) {
      return sim::Program{.step = step,
                          .ignores_sigterm = spec.seed % 2 == 0,
                          .mute = spec.key.rank > 0 && !settings_.parse.empty(),
                          .doom = doom};
    };
    const auto spoke = [this](const ProcessEvent& event) {
      invariants.process_spoke(event);
      if (const auto* exit = std::get_if<Exit>(&event.body); exit != nullptr && exit->code != 0)
        break_connections_to(event.key);
    };
    return std::make_unique<sim::VirtualNode>(hardware_.devices_of(node), [&](sim::VirtualDevices& devices) {
      sim::VirtualLauncher::Tap processes{
          [this, node, &devices](const auto& spec) {
            invariants.process_started(node, spec, devices.gpus_of(spec.key));
          },
          spoke, [this](const auto& key, auto instruction) { invariants.process_answered(key, instruction); },
          [this](const auto& key, const auto& step) { invariants.process_stepped(key, step); }};
      return sim::VirtualLauncher(time, cluster_, checkpoints, devices, program_for, std::move(processes),
                                  disk);
    });
  }

  std::shared_ptr<sim::Incarnation> boot() {
    const auto tap = [this](const auto& message, std::string_view bytes) {
      trace.add(simulation_.now(), bytes, [&] { return "link " + dump(schema_json(message)); });
      tally.saw(message, invariants.journalled());
      if constexpr (requires { message.node; }) {
        if (std::holds_alternative<Heartbeat>(message.body))
          invariants.heartbeat_heard(message.node, message.incarnation);
      }
    };
    auto fresh = std::make_shared<sim::Incarnation>(simulation_, RandomStream(random_.next(), 0, "time"),
                                                    cluster_, sim::VirtualLink::Tap{tap, tap});
    World world{fresh->time, fresh->executor, journal, checkpoints, fresh->link, {}};
    for (std::size_t node = 0; node < hardware_.own_nodes(); ++node) {
      auto& [devices, launcher] = *fresh->nodes.emplace_back(equip(node, fresh->time, {}));
      world.nodes.push_back({launcher, devices, RunLayout("/run"), "/", cluster_.gpu_look_interval});
    }
    fresh->injector.emplace(plan_, world, effects_in(fresh->time), history_).max_link_delay =
        simulated_link_delay;
    return fresh;
  }

  sim::FaultEffects effects_in(sim::VirtualTime& time) {
    const auto while_alive = [&time](auto effect) {
      return [&time, effect](const auto&... arguments) {
        if (!time.stopped()) effect(arguments...);
      };
    };
    return {
        .crash_actor = while_alive([this](Role role, std::uint64_t index) { crash_actor(role, index); }),
        .interrupt = while_alive([this] { run_.interrupt(); }),
        .kill_runtime = while_alive([this](bool power) { kill_runtime(power); }),
        .damage_checkpoint = while_alive([this](const CheckpointId& id) { checkpoints.damage(id); }),
        .after = [&time](Duration delay,
                         std::function<void()> action) { time.after(delay, std::move(action)); },
        .struck =
            while_alive([this](Fault fault, const std::optional<AttemptKey>& key) { note(fault, key); }),
        .strike_gpu = while_alive([this](Fault fault, const auto& key) { strike_gpu(fault, key); }),
        .strike_agent = [this, &time](Fault fault,
                                      auto trial) { return !time.stopped() && strike_agent(fault, trial); }};
  }

  void watch(Session& session) {
    session.on_commit = [this, life = current_, tell = std::move(session.on_commit)](auto events,
                                                                                     const auto& state) {
      if (life->time.stopped()) return;
      invariants.published(events, state);
      tell(events, state);
      life->injector->on_commit(events, state);
    };
    session.on_end = [this, life = current_,
                      &trees = simulation_.engine_->live_trees](const SessionEnd& end) {
      --trees;
      if (life->time.stopped()) return;
      life->executor.drain();
      tally.saw_end(end);
      shut_down(end);
      run_.abandon_session(end);
    };
  }

  void note(Fault fault, const std::optional<AttemptKey>& key) {
    ++faults[fault];
    trace.add(simulation_.now(), fmt::format("fault {}", name_of(fault)));
    if (key) invariants.process_struck(*key);
    if (fault == Fault::write_failure || fault == Fault::sync_failure || fault == Fault::disk_full) {
      invariants.journal_disturbed();
    }
  }

  void kill_runtime(bool power) {
    const SessionEnd end{.problem = power ? "the power failed" : "the runtime was killed"};
    shut_down(end);
    if (power) lose_power();
    run_.abandon_session(end);
  }

  void shut_down(const SessionEnd& end) {
    history_ = current_->injector->history();
    std::exchange(current_, nullptr)->die();
    agents_.disconnect();
    trace.add(simulation_.now(),
              fmt::format("end {}", end.problem.empty() ? name_of(end.reason.value()) : end.problem));
    if (!end.problem.empty()) {
      for (std::size_t node = 0; node < hardware_.own_nodes(); ++node) node_died(node);
    }
    invariants.session_ended(end);
    if (end.reason && is_final(*end.reason)) agents_.dismiss();
  }

  void lose_power() {
    journal.lose_power(random_.up_to(journal.unsynced_batches()));
    checkpoints.lose_power();
    if (invariants.power_lost()) tally.saw_events_lost();
    run_.rewind_to(invariants.journalled());
  }

  SimulatedRun& run_;
  Simulation& simulation_;
  FaultPlan plan_;
  sim::FaultHistory history_;
  std::uint64_t number_;  // Among the simulation's runs.
  RandomStream random_;
  sim::VirtualCluster hardware_;
  const SimulatedCluster& cluster_ = hardware_.model();
  Settings settings_;  // Of the latest session.
  std::shared_ptr<sim::Incarnation> current_;
  sim::VirtualAgents agents_;
};

SimulatedRun::SimulatedRun(Simulation& simulation, Experiment experiment, SimulatedCluster cluster,
                           FaultPlan faults)
    : RunHandle(std::move(experiment)),
      machine_(std::make_unique<Machine>(*this, simulation, std::move(cluster), std::move(faults))) {
  rewind_to({});
  if (!this->experiment().trial)
    throw InputError("a simulated run starts no programs. Give Experiment::trial a step function.");
}

SimulatedRun::~SimulatedRun() = default;

void SimulatedRun::start_session(const Resume& resume) {
  machine_->start(resume);
}

void SimulatedRun::before_crash(Role role) {
  if (role == Role::journal) machine_->invariants.journal_disturbed();
}

void SimulatedRun::inject(Fault fault, std::optional<TrialId> trial) {
  if (fault == Fault::trial_hang || sim::is_of_a_node(fault))
    machine_->check_rule({.what = fault, .step = 1}, experiment().settings);
  machine_->inject(fault, trial);
}

void SimulatedRun::stop_faults() {
  machine_->stop_faults();
}

void SimulatedRun::subscribe_to_trace(std::function<void(const std::string&)> subscriber) {
  machine_->trace.subscribe(std::move(subscriber));
}

std::uint64_t SimulatedRun::trace_hash() const {
  return machine_->trace.hash();
}

const std::vector<std::string>& SimulatedRun::violations() const {
  return machine_->invariants.violations();
}

const std::map<Fault, std::uint64_t>& SimulatedRun::faults() const {
  return machine_->faults;
}

std::map<std::string, std::uint64_t> SimulatedRun::recoveries() const {
  return machine_->tally.counts();
}

}  // namespace perdure
