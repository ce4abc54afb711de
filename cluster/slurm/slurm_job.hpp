#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <perdure/run_state.hpp>
#include <span>
#include <string>
#include <vector>

#include "messages/layout.hpp"

namespace perdure::cluster {

/// What Slurm has granted this process on its node.
struct SlurmGrant {
  std::string node;
  std::optional<double> cpus{};
  /// For trials, which leaves some for the runtime.
  std::optional<std::uint64_t> memory{};
};

/// Nothing outside a job.
std::optional<SlurmGrant> slurm_grant();

struct SlurmOptions {
  bool requeue = false;
  /// Passed on to each `perdure agent`.
  std::vector<std::string> agent_arguments{};
};

/// Any thread may call these.
struct SlurmControls {
  std::function<void(const std::string&)> say;
  /// Ends the session, letting trials checkpoint first unless `at_once`.
  std::function<void(bool at_once)> interrupt;
};

/// The job that a head runs in.
class SlurmJob {
 public:
  /// Changes nothing. Throws InputError outside an allocation, or if no trial could run in it.
  SlurmJob(SlurmOptions options, const Settings& settings);
  SlurmJob(const SlurmJob&) = delete;
  SlurmJob& operator=(const SlurmJob&) = delete;
  ~SlurmJob();

  /// Starts an agent on each node, and watches the job's end time. Expects the join file to be there.
  void begin(const RunLayout& layout, SlurmControls controls);

  /// To be called from the session's `on_commit`, which may come before `begin`.
  void on_commit(std::span<const Event> events, const RunState& state);

  /// Told of each signal that interrupts the session.
  void on_signal(int number);

  /// The session is over. Ends the agents; the controls are not used again.
  void end_agents();

  /// Comes last, as it may end this process: requeues the job if that is called for. `say` hears why or why
  /// not.
  void requeue_if_due(const RunState& state, const std::function<void(const std::string&)>& say);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perdure::cluster
