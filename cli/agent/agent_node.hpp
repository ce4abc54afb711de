#pragma once

#include <filesystem>
#include <memory>
#include <perdure/schema/greeting.hpp>

#include "actors/tree.hpp"
#include "cli/agent/commands.hpp"
#include "cluster/files/agent_files.hpp"
#include "cluster/net/uplink.hpp"
#include "host/local_machine.hpp"

namespace perdure {

struct AgentNodeOptions {
  const AgentOptions& flags;
  Welcome welcome;
  /// By which other nodes reach this one.
  std::string address;
  std::filesystem::path work_directory;
  std::uint64_t run_tag = 0;
  cluster::Uplink& uplink;

  /// These are called from any thread, and must not block.
  std::function<void(const std::string&)> say;
  std::function<void(const NodeEnd&)> on_end;
};

/// One life of an agent's node, on the terms of one welcome: its machine, its files and its actors.
class AgentNode {
 public:
  /// Blocks while files are fetched. Throws HeadUnreachable, StorageError, or InputError if no rank could
  /// ever run here.
  explicit AgentNode(const AgentNodeOptions& options);
  AgentNode(const AgentNode&) = delete;
  AgentNode& operator=(const AgentNode&) = delete;
  /// Ends every process. Expects `on_end` to have been called.
  ~AgentNode();

  NodeTree& tree() { return tree_; }

  /// Whether it can go on as it is, for a head that has welcomed it so. A head that has been resumed is asked
  /// about its files, so this blocks, and throws as the constructor does.
  [[nodiscard]] bool suits(const Welcome& welcome);

 private:
  cluster::Uplink& uplink_;
  Welcome welcome_;
  // First, since the threads of all that follows send to actors.
  std::shared_ptr<caf::actor_system> system_;
  std::unique_ptr<Clock> clock_;
  LocalMachine machine_;
  cluster::AgentFiles files_;
  std::unique_ptr<Devices> devices_;
  std::unique_ptr<Executor> executor_;
  NodeTree tree_;
};

}  // namespace perdure
