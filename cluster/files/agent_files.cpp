#include "cluster/files/agent_files.hpp"

#include <fcntl.h>

#include <perdure/input_error.hpp>

#include "cluster/files/copying_launcher.hpp"
#include "cluster/files/local_files.hpp"
#include "cluster/files/sharing.hpp"
#include "host/text.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

template <class Body, class Question>
Body ask_at_start(HeadClient& head, Question question) {
  return head.ask<Body>({{std::move(question)}}, HeadClient::IfAway::give_up, {});
}

/// Nothing if this node cannot write there.
std::optional<bool> head_sees_probe(HeadClient& head, const fs::path& directory, bool in_folder) {
  try {
    const ProbeFile probe(directory);
    return ask_at_start<ProbeSighting>(head, FindProbe{in_folder, probe.token()}).found;
  } catch (const StorageError&) {
    return std::nullopt;
  }
}

bool shares_run_directory(HeadClient& head, const RunWhereabouts& run) {
  const auto tokens = RunLayout(run.run_directory).cluster();
  return stamp_of(probe_path(tokens, run.token)) &&
         head_sees_probe(head, tokens, /*in_folder=*/false).value_or(false);
}

bool shares_folder(HeadClient& head, const RunWhereabouts& run) {
  if (const auto seen = head_sees_probe(head, run.folder, /*in_folder=*/true)) return *seen;
  return !run.folder_identity.empty() && directory_identity(run.folder) == run.folder_identity;
}

/// So that the agent refuses to join, rather than fail every trial that it is given.
void require_folder(HeadClient& head) {
  const ListTree no_entries{.tree = {TreeKind::folder, ""}, .first = ~std::uint64_t{0}};
  ask_at_start<ManifestPage>(head, no_entries);
}

[[noreturn]] void throw_for_the_agent(const TransferRefused& refused) {
  const auto cause = host::plain_text(refused.what());
  if (refused.obstacle() == FileObstacle::garbled) throw HeadUnreachable(cause);
  throw InputError("this agent needs a copy of the experiment's folder, and the head cannot give one: " +
                   cause);
}

/// Shared objects are worth keeping for a later agent, which checks them before use.
void discard_passing_copies(const WorkLayout& work) {
  for (const auto& path : {work.folders(), work.scratch(), work.run().staging(), work.run().checkpoints()})
    discard_tree(path);
}

/// Removes the empty directories down to `depth` below it. True if it is gone.
bool remove_if_hollow(const fs::path& path, int depth) {
  const auto found = stamp_of(path);
  if (!found || !found->is_directory()) return !found;
  for (const auto& inner : depth > 0 ? list_directory(path) : std::vector<fs::path>())
    remove_if_hollow(inner, depth - 1);
  std::error_code not_empty;
  return fs::remove(path, not_empty);
}

AgentFiles choose_files(AgentFilesOptions options, std::unique_ptr<Launcher> processes) {
  auto head = std::make_unique<HeadClient>(std::move(options.ask));
  const auto run = ask_at_start<RunWhereabouts>(*head, LocateRun{});
  const bool own_disk = options.always_copy || !shares_run_directory(*head, run);
  if (!own_disk && shares_folder(*head, run))
    return {false, RunLayout(run.run_directory), run.folder, std::move(processes)};

  const WorkLayout work(fs::absolute(options.work_directory));
  discard_passing_copies(work);
  make_folders(work.scratch());
  for (const auto& directory : {options.work_directory, work.run().root()})
    PlainFile(directory / work_directory_mark, O_WRONLY | O_CREAT);
  require_folder(*head);
  if (!own_disk && options.say)
    options.say(
        "The run directory can be seen from here, but the experiment's folder cannot, so that is copied.");
  return {.own_disk = own_disk,
          .layout = own_disk ? work.run() : RunLayout(run.run_directory),
          .working_directory = work.folders(),
          .launcher = make_copying_launcher({work, own_disk, std::move(options.say)}, std::move(head),
                                            std::move(processes)),
          .copies_folder = true};
}

}  // namespace

AgentFiles open_agent_files(AgentFilesOptions options, std::unique_ptr<Launcher> processes) {
  try {
    return choose_files(std::move(options), std::move(processes));
  } catch (const TransferRefused& refused) {
    throw_for_the_agent(refused);
  }
}

bool files_still_suit(const AgentFiles& files, Ask ask) {
  HeadClient head(std::move(ask));
  try {
    const auto run = ask_at_start<RunWhereabouts>(head, LocateRun{});
    if (!files.own_disk && (files.layout.root() != run.run_directory || !shares_run_directory(head, run)))
      return false;
    if (!files.copies_folder) return files.working_directory == run.folder && shares_folder(head, run);
    require_folder(head);
    return true;
  } catch (const TransferRefused& refused) {
    throw_for_the_agent(refused);
  }
}

std::optional<fs::path> clean_work_directory(const fs::path& work_directory) {
  const WorkLayout work(work_directory);
  discard_passing_copies(work);
  discard_tree(work.run().shared());
  if (!remove_if_hollow(work.run().trials(), /*depth=*/2)) return work.run().trials();
  discard_tree(work.run().root());
  discard_tree(work_directory / work_directory_mark);
  return std::nullopt;
}

}  // namespace perdure::cluster
