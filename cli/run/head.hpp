#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/run/cluster_plan.hpp"
#include "cli/run/interposer.hpp"
#include "host/local_machine.hpp"

namespace perdure {

/// Makes a session the head of a cluster: it adds agents to the world's link, serves their files, and under
/// Slurm starts them.
class Head final : public Interposer {
 public:
  /// Expects the run's lock to be held. Gives `machine` its place among the nodes. `next` is given the world
  /// that this makes. Throws StorageError or InputError.
  Head(ClusterPlan& plan, const RunLayout& layout, const Definition& definition, LocalMachine& machine,
       Interposer& next);
  ~Head() override;

  /// What the user should know before the session begins.
  [[nodiscard]] std::vector<std::string> opening_lines(const std::filesystem::path& directory_as_typed) const;

  World attach(const World& real, SessionControls controls) override;
  void on_start() override;
  void on_commit(std::span<const Event> events, const RunState& state) override;
  void detach() noexcept override;

 private:
  class Link;
  struct State;
  std::unique_ptr<State> state_;
};

/// For a session that does not listen. If the run has had agents, keeps `machine` clear of their names, and
/// returns a note on those that are given up.
std::optional<std::string> leave_agents_out(const RunLayout& layout, LocalMachine& machine);

}  // namespace perdure
