#pragma once

#include <functional>
#include <map>
#include <memory>
#include <perdure/run_handle.hpp>
#include <perdure/schema/faults.hpp>
#include <string>
#include <vector>

namespace caf {
class actor_system_config;
}

// The production actors in virtual time. Everything here runs on the one thread that steps the simulation,
// and the same seed gives the same run.
namespace perdure {

/// Selects CAF's deterministic scheduler, under which no actor runs until a Simulation steps it.
void use_deterministic_scheduler(caf::actor_system_config& config);

/// Decides, from its seed, which of the things that could happen next does. It must outlive its runs.
class Simulation {
 public:
  /// With an actor system of its own.
  explicit Simulation(std::uint64_t seed);

  /// Drives the host's system, the host's own actors and timers included. Throws InputError unless that has
  /// the deterministic scheduler.
  Simulation(caf::actor_system& system, std::uint64_t seed);

  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  [[nodiscard]] caf::actor_system& system() const;
  [[nodiscard]] std::uint64_t seed() const;

  /// Starts at the epoch.
  [[nodiscard]] Time now() const;

  void after(Duration delay, std::function<void()> action);

  /// Handles one message or timer. Time passes only when nothing is ready. False if nothing is left to
  /// happen.
  bool step();

  void run_for(Duration duration);

  /// Steps until the condition holds. False if it does not within `limit` of virtual time.
  bool run_until(const std::function<bool()>& condition, Duration limit = std::chrono::years(10));

 private:
  friend class SimulatedRun;
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

/// Sizes are bytes.
struct SimulatedGpu {
  std::uint64_t memory = std::uint64_t{24} << 30;
  std::uint64_t context = std::uint64_t{400} << 20;  // What each process takes before its first allocation.
  bool exclusive = false;
  bool hides_processes = false;  // As in a container.
  Duration release_time{};       // From a process's death until its memory is free.
};

/// The machines under a simulated run. Times vary by up to a half, by the seed.
struct SimulatedCluster {
  std::size_t nodes = 1;
  double cpus_per_node = 4;
  Duration start_time = std::chrono::seconds(1);        // Of a trial's process.
  Duration save_time = std::chrono::milliseconds(100);  // For a trial to write a checkpoint.
  Duration exit_time = std::chrono::milliseconds(100);  // Until a process that has ended is gone.
  Duration disk_time = std::chrono::milliseconds(2);    // Of each operation on the journal or a checkpoint.
  std::uint64_t memory_per_node = std::uint64_t{256} << 30;
  std::vector<SimulatedGpu> gpus{};  // In each node.
  Duration gpu_look_interval = std::chrono::seconds(1);
  /// Runs of one Simulation that give the same name share their GPUs, as two searches on one host do.
  std::string name{};
  Duration search_time{};  // For the searcher to fill the places that are free.
  /// How many of the nodes, from the last, are agents. They outlive a session, and can crash, be cut off and
  /// be drained. The others share the head's process.
  std::size_t agents = 0;
  /// For a checkpoint to reach an agent or leave it. With none, agents share the run directory.
  std::optional<Duration> transfer_time{};
};

/// A run on a modelled cluster and disk, with Perdure's promises checked throughout. Several may share a
/// Simulation. The actors of one that is destroyed or killed wind up in later steps, so whatever its searcher
/// and scheduler refer to must outlive the Simulation.
class SimulatedRun : public RunHandle {
 public:
  /// Throws InputError if the experiment has no step function, or the cluster makes no sense; `start` checks
  /// the plan.
  SimulatedRun(Simulation& simulation, Experiment experiment, SimulatedCluster cluster = {},
               FaultPlan faults = {});
  ~SimulatedRun() override;

  /// Strikes now: `trial`, or one drawn from those running. After `runtime_crash`, `power_loss`, `interrupt`
  /// and `disk_full` the session ends, and `start` continues the run on a mended machine. Faults of the link
  /// strike its next message, those of a GPU the trial's own, and those of a node the agent of one of its
  /// ranks. Throws InputError for `trial_hang` without a `hang_timeout`, and for a node's fault without
  /// `agents`.
  void inject(Fault fault, std::optional<TrialId> trial = {});

  /// Ends the plan, for this session and later ones.
  void stop_faults();

  /// The subscriber gets a line for everything that happens: events, messages on the link, faults.
  void subscribe_to_trace(std::function<void(const std::string&)> subscriber);

  /// Covers the same things.
  [[nodiscard]] std::uint64_t trace_hash() const;

  /// The promises seen broken, in words. Anything here is a bug: in Perdure, or in a scheduler of
  /// yours that does not resume exactly.
  [[nodiscard]] const std::vector<std::string>& violations() const;

  /// How often each fault has struck.
  [[nodiscard]] const std::map<Fault, std::uint64_t>& faults() const;

  /// How often each of the runtime's recovery paths has been taken, by name; those never taken count 0.
  [[nodiscard]] std::map<std::string, std::uint64_t> recoveries() const;

 private:
  void start_session(const Resume& resume) override;
  void before_crash(Role role) override;

  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace perdure
