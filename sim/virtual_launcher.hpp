#pragma once

#include <map>

#include "sim/virtual_checkpoints.hpp"
#include "sim/virtual_devices.hpp"
#include "sim/virtual_time.hpp"

namespace perdure::sim {

struct Program {
  StepFunction step{};  // Without one, it cannot be started.
  bool ignores_sigterm = false;
  /// It is a follower that prints and is not listened to.
  bool mute = false;
  /// How it ends at once, on a node that is unfit.
  std::optional<Exit> doom{};
};

/// Calls back once a checkpoint has crossed the network.
using Ferry = std::function<void(std::function<void()> done)>;

/// How a node's checkpoints get to and from the run directory.
struct DiskAccess {
  /// For an agent: whether the head still wants this one.
  std::function<bool(const CheckpointId&)> is_awaited{};
  /// For one with a disk of its own.
  Ferry ferry{};
};

inline constexpr std::string_view broken_connection_text = "its connection to another rank was closed";

/// Runs one node's trials as step functions. With `parse` in its spec, a trial behaves as a program with no
/// SDK.
class VirtualLauncher final : public Launcher {
 public:
  /// Sees what really happens to each process, whatever the actors make of it.
  struct Tap {
    std::function<void(const ProcessSpec&)> started = [](const auto&) {};
    std::function<void(const ProcessEvent&)> spoke = [](const auto&) {};
    std::function<void(const AttemptKey&, Instruction)> answered = [](const auto&, auto) {};
    std::function<void(const AttemptKey&, const StepResult&)> stepped = [](const auto&, const auto&) {};
  };

  VirtualLauncher(VirtualTime& time, SimulatedCluster cluster, VirtualCheckpoints& checkpoints,
                  VirtualDevices& devices, std::function<Program(const ProcessSpec&)> program_for, Tap tap,
                  DiskAccess disk = {});

  void start(ProcessSpec spec, Listener listener) override;
  void reply(const AttemptKey& key, ProcessReply reply) override;
  void terminate(const AttemptKey& key, Duration grace) override;

  /// Another rank has died, which fails this one if it is in the middle of a step.
  void break_connection(const AttemptKey& key);

 private:
  struct Process {
    ProcessSpec spec;
    Listener listener;
    Program program;
    SavedTrial progress{};
    bool waiting = false;  // For a reply.
    bool computing = false;
    bool terminated = false;
    bool exiting = false;
  };

  /// Unless the process has begun to exit by then.
  std::function<void()> later(const Process& process, std::function<void(Process&)> action);
  Process* find_live(const AttemptKey& key);

  void begin(Process& process);
  void save(Process& process, const CheckpointId& id);
  void compute(Process& process);
  /// False if that is the end of it.
  bool take_memory(Process& process, const StepResult& step);
  void say(Process& process, ProcessEvent event) const;
  void exit(Process& process, Exit how);

  VirtualTime& time_;
  SimulatedCluster cluster_;
  VirtualCheckpoints& checkpoints_;
  VirtualDevices& devices_;
  std::function<Program(const ProcessSpec&)> program_for_;
  Tap tap_;
  DiskAccess disk_;
  std::map<AttemptKey, Process> processes_;
};

/// A node as one runtime process has it.
struct VirtualNode {
  template <class MakeLauncher>
  VirtualNode(VirtualDevices own, MakeLauncher make) : devices(std::move(own)), launcher(make(devices)) {}

  VirtualDevices devices;
  VirtualLauncher launcher;
};

inline std::string node_name(std::size_t node) {
  return fmt::format("node-{}", node);
}

inline std::size_t node_number(const std::string& name) {
  return std::stoul(name.substr(name.find('-') + 1));
}

}  // namespace perdure::sim
