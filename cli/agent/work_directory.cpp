#include "cli/agent/work_directory.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cstdlib>
#include <fstream>
#include <perdure/input_error.hpp>

#include "cli/views/text.hpp"
#include "cluster/files/agent_files.hpp"
#include "host/host_name.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view agent_lock_name = "agent.lock";

[[noreturn]] void refuse_work_directory(const fs::path& path, std::string_view reason) {
  throw InputError(fmt::format("cannot work in {}: {}. Choose another folder with --work-dir.",
                               shell_quote(path.native()), reason));
}

/// Checkpoints are large, so a /tmp that is held in memory is passed over.
fs::path scratch_space() {
  if (const char* chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen == '/') return chosen;
  struct statfs tmp{};
  const bool in_memory = ::statfs("/tmp", &tmp) == 0 && tmp.f_type == TMPFS_MAGIC;
  return in_memory && ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

/// Programs are run from here, so nobody else may have made it or be able to change it.
void make_own_folder(const fs::path& path) {
  struct stat status{};
  if ((::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) || ::lstat(path.c_str(), &status) != 0)
    refuse_work_directory(path, std::generic_category().message(errno));
  if (!S_ISDIR(status.st_mode)) refuse_work_directory(path, "it is a symbolic link or a file");
  if (status.st_uid != ::geteuid()) refuse_work_directory(path, "it belongs to another user");
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) refuse_work_directory(path, "others may write to it");
}

std::optional<RunLock> try_to_lock(const fs::path& root) {
  try {
    fs::create_directories(root);
    return RunLock::try_acquire(root / agent_lock_name);
  } catch (const std::system_error& error) {
    refuse_work_directory(root, error.code().message());
  }
}

fs::path run_folder_in(const fs::path& root, const std::string& run_id) {
  return root / ("run-" + run_id);
}

}  // namespace

WorkDirectory WorkDirectory::claim(const fs::path& chosen) {
  auto lock = try_to_lock(chosen);
  if (!lock)
    refuse_work_directory(chosen, "another agent has it, " + RunLock::holder(chosen / agent_lock_name));
  return {fs::canonical(chosen), std::move(*lock), false};
}

WorkDirectory WorkDirectory::claim_default(const std::string& run_id, const std::string& name) {
  const auto base = scratch_space() / fmt::format("perdure-agents-{}", ::geteuid());
  make_own_folder(base);
  for (int slot = 1;; ++slot) {
    const auto root = base / fmt::format("{}-{}-{}", run_id, name, slot);
    if (auto lock = try_to_lock(root)) return {fs::canonical(root), std::move(*lock), true};
  }
}

std::string WorkDirectory::identity(const std::string& name) const {
  std::string machine_id;
  std::ifstream("/etc/machine-id") >> machine_id;
  // As plain text, because the head keeps it in JSON.
  return printable(fmt::format("agent {} {} {} {}", name, host::host_name(), machine_id, root_.native()));
}

fs::path WorkDirectory::folder_for(const std::string& run_id) const {
  auto folder = run_folder_in(root_, run_id);
  make_own_folder(folder);
  return folder;
}

std::optional<fs::path> WorkDirectory::clean(const std::string& run_id) const {
  const auto folder = run_folder_in(root_, run_id);
  if (auto kept = cluster::clean_work_directory(folder)) return kept;
  std::error_code stays;
  fs::remove_all(is_default_ ? root_ : folder, stays);
  return std::nullopt;
}

}  // namespace perdure
