#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cluster/exchange.hpp"
#include "messages/layout.hpp"
#include "messages/seams.hpp"

namespace perdure::cluster {

struct AgentFilesOptions {
  /// The agent's own, for this run alone.
  std::filesystem::path work_directory;
  /// Even where the run directory can be seen.
  bool always_copy = false;
  Ask ask;
  /// Hears what the user should know, from any thread.
  std::function<void(const std::string&)> say;
};

/// Where an agent's trials find their files: in the run directory if it can be seen, and else in copies.
struct AgentFiles {
  bool own_disk = false;
  RunLayout layout;
  std::filesystem::path working_directory;
  /// Fetches what a process needs before it starts, and sends its checkpoints and logs to the head. Its
  /// destructor waits for the calls of `ask` that are under way, so the connection should be closed first.
  std::unique_ptr<Launcher> launcher;
  bool copies_folder = false;
};

/// Blocks. Throws HeadUnreachable, StorageError, or InputError if the experiment's folder cannot be had.
AgentFiles open_agent_files(AgentFilesOptions options, std::unique_ptr<Launcher> processes);

/// Whether what is shared is still shared with a head that has been resumed, perhaps in another place. Edits
/// are no obstacle, as each attempt asks for the folder anew. Blocks, and throws as `open_agent_files`.
[[nodiscard]] bool files_still_suit(const AgentFiles& files, Ask ask);

/// Removes the copies, once no process is left. What trials have put in their own folders stays, as do logs
/// that the head lacks. Returns where, if there are any.
std::optional<std::filesystem::path> clean_work_directory(const std::filesystem::path& work_directory);

}  // namespace perdure::cluster
