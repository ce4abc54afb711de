#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cluster/slurm/job_record.hpp"
#include "cluster/slurm/slurm_tools.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

struct AgentStepsOptions {
  JobIdentity job;
  RunLayout layout;
  std::vector<NodeShare> shares;
  /// The `perdure` command, at a path that every node has.
  std::filesystem::path program;
  std::vector<std::string> agent_arguments;
  std::function<void(const std::string&)> say;
  /// How long a node that the head has lost may take to come back. `srun` waits for ever on one that is down.
  std::chrono::steady_clock::duration patience;
};

/// One agent on each node, each in a job step of its own, so that nodes may differ and fail one by one. Calls
/// may block, and come one at a time.
class AgentSteps {
 public:
  /// Adopts the agents that an earlier head has left in this job, with the trials that they keep alive.
  explicit AgentSteps(AgentStepsOptions options);

  /// Notes which agents have ended, and if `may_start` starts those that are due. `attached` has the nodes
  /// that the head counts on.
  void tend(bool may_start, const std::set<std::string>& attached);

  /// Those that have an agent, or may yet get one.
  [[nodiscard]] std::vector<std::string> nodes_left() const;
  /// Some agent is gone through no fault of the run's: it was asked to leave, or its node has failed.
  [[nodiscard]] bool some_were_taken_away() const;

  void end_all();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Step {
    NodeShare share;
    std::unique_ptr<SlurmProcess> srun{};
    /// The id of a step that was adopted, and so has no `srun` of this process.
    std::string adopted{};
    int failures = 0;
    bool join_file_is_piped = false;
    /// Nothing while it runs, and once it is given up.
    std::optional<Instant> start_at = Instant();
    /// Whether the head counts on it, and when it last did.
    bool is_attached = false;
    std::optional<Instant> attached_at{};
  };

  [[nodiscard]] bool is_overdue(const Step& step) const;
  void start(Step& step);
  void note_exit(Step& step, int status, bool may_start);
  void note_failure(Step& step, const std::string& why, bool may_pass) const;
  [[nodiscard]] std::filesystem::path log_of(const Step& step) const;
  /// The ids of the run's steps, by node.
  [[nodiscard]] std::map<std::string, std::string> listed_steps() const;
  bool all_end_within(std::chrono::seconds span);

  AgentStepsOptions options_;
  std::string step_name_;
  std::vector<Step> steps_;
  bool some_drained_ = false;
};

}  // namespace perdure::cluster
