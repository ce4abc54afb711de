#include "runtime/directory_claim.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <perdure/input_error.hpp>

#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/strays.hpp"

namespace perdure {

namespace fs = std::filesystem;

void refuse_directory(const fs::path& directory, std::error_code error, const RefusalWording& wording) {
  if (is_out_of_space(error)) throw_file_error("create", directory, error);
  throw InputError(fmt::format("cannot keep a run in {}: {}. Choose a directory that you can write to.",
                               wording.quote(directory.native()), error.message()));
}

DirectoryClaim::DirectoryClaim(fs::path typed, RefusalWording wording, LockListeners listeners)
    : typed_(std::move(typed)), wording_(wording), listeners_(listeners), layout_(resolved()) {
  if (path_exists(layout_.lock()) || path_exists(layout_.journal() / "CURRENT")) {
    // Taking the lock writes, and the run of a newer release is to be refused untouched.
    std::ignore = read_definition();
    lock_or_refuse();
    definition_ = read_definition();
  }
}

RunLock DirectoryClaim::claim(const SharedWatcher& watcher) {
  if (definition_) {
    const auto state = load_state(*open_rocksdb_reader(layout_.journal()));
    refuse_missing_checkpoints(state);
    clear_strays(state, watcher);
  } else {
    refuse_foreign_files();
  }
  if (!lock_) {
    std::error_code error;
    fs::create_directories(layout_.root(), error);
    if (error) refuse_directory(typed_, error, wording_);
    lock_or_refuse();
    if (read_definition()) {
      throw InputError(
          fmt::format("another command has just run a search in {}. Repeat yours to continue it.", quoted()));
    }
  }
  create_durable_directory(layout_.root());
  return std::move(lock_).value();
}

RunLock DirectoryClaim::claim_for(Definition& next, const fs::path& base, const SharedWatcher& watcher) {
  const SharedPlan plan(next.settings.shared, base, definition(), layout_, watcher);
  auto lock = claim(watcher);
  next.shared = plan.carry_out();
  return lock;
}

fs::path DirectoryClaim::resolved() const {
  std::error_code error;
  const auto path = fs::weakly_canonical(fs::absolute(typed_, error), error);
  if (error) refuse_directory(typed_, error, wording_);
  if (fs::exists(path) && !fs::is_directory(path)) {
    refuse_directory(typed_, std::make_error_code(std::errc::not_a_directory), wording_);
  }
  return path.has_filename() ? path : path.parent_path();
}

std::optional<Definition> DirectoryClaim::read_definition() const {
  const auto journal = open_rocksdb_reader(layout_.journal());
  try {
    return load_definition(*journal);
  } catch (const NewerFormatError& error) {
    throw InputError(fmt::format("cannot continue {}: {}. Upgrade Perdure.", quoted(), error.what()));
  }
}

void DirectoryClaim::lock_or_refuse() {
  try {
    lock_ = RunLock::try_acquire(layout_.lock(), listeners_);
  } catch (const std::system_error& error) {
    refuse_directory(typed_, error.code(), wording_);
  }
  if (lock_) return;
  throw InputError(fmt::format(
      "{0} is live: {1} is running it. Watch it with `perdure status {0}`, or start another search {2}.",
      quoted(), RunLock::holder(layout_.lock()), wording_.elsewhere));
}

void DirectoryClaim::refuse_missing_checkpoints(const RunState& state) const {
  std::error_code unreadable;
  if (fs::is_directory(layout_.checkpoints(), unreadable)) return;
  const auto has_none = [](const TrialEntry& trial) { return trial.checkpoints.empty(); };
  if (std::ranges::all_of(state.trials, has_none)) return;
  throw InputError(fmt::format(
      "{} has lost its `checkpoints` folder. Bring that back, or create an empty one to go on without them.",
      quoted()));
}

// The session would give their names to other work, which would then pass them off as its own.
void DirectoryClaim::clear_strays(const RunState& state, const SharedWatcher& watcher) const {
  const auto strays = find_strays(layout_, state);
  if (strays.empty()) return;
  watcher.say(fmt::format("warning: {}. Those files go to `damaged`, and their work runs again.",
                          describe_strays(layout_, strays)));
  for (const auto& path : strays) set_aside_path(layout_, path);
}

void DirectoryClaim::refuse_foreign_files() const {
  for (const auto& folder : {layout_.checkpoints(), layout_.staging(), layout_.trials()}) {
    if (!path_exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) continue;
    throw InputError(fmt::format(
        "{} has no journal, but holds `{}`, which a new run would write into. Start the search {}.", quoted(),
        folder.filename().string(), wording_.elsewhere));
  }
}

}  // namespace perdure
