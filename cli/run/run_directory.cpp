#include "cli/run/run_directory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <iostream>
#include <perdure/input_error.hpp>

#include "cli/exit_status.hpp"
#include "cli/run/signals.hpp"
#include "cli/views/text.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

void say_why_waiting(const std::string& line) {
  std::cerr << printable(line) << '\n';
}

/// Even an orderly end would write to the run. This is as safe as any crash, and the keepers end the trials.
[[noreturn]] void leave_to_successor() {
  std::cerr << "perdure: another host took over this run while this process was frozen, so it stops here.\n";
  ::_exit(exit_interrupted);
}

constexpr RefusalWording command_line_wording{shell_quote, "with --new or another --dir"};

constexpr auto reminder_interval = std::chrono::seconds(30);

struct StoringInterrupted : std::exception {};

fs::path folder_of_file(const Definition& definition) {
  return fs::path(definition.source.file).parent_path();
}

}  // namespace

RunDirectory::RunDirectory(fs::path directory)
    : DirectoryClaim(std::move(directory), command_line_wording, {say_why_waiting, leave_to_successor}) {
  if (definition() == nullptr || !is_embedded(*definition())) return;
  throw InputError(
      fmt::format("{} was started by a program that embeds Perdure, and has no experiment file. Run that "
                  "program again to continue it, or start another search {}.",
                  shell_quote(typed().string()), command_line_wording.elsewhere));
}

RunDirectory RunDirectory::create_sibling(const fs::path& base) {
  const auto stem = base.has_filename() ? base : base.parent_path();
  for (int number = 1;; ++number) {
    const auto candidate = number == 1 ? stem : fs::path(fmt::format("{}-{}", stem.string(), number));
    // Creating it is the test, so that two commands at once get a directory each.
    std::error_code error;
    if (fs::create_directories(candidate, error)) return RunDirectory(candidate);
    if (!path_exists(candidate)) refuse_directory(candidate, error, command_line_wording);
  }
}

void RunDirectory::check_shared(const Definition& next, const fs::path& base) {
  const SharedPlan plan(next.settings.shared, folder_of_file(next), nullptr, RunLayout(base));
}

std::optional<RunLock> RunDirectory::claim_aloud(Definition& next, std::ostream& out) {
  std::atomic<bool> signalled = false;
  auto said_at = std::chrono::steady_clock::now();
  const auto say = [&](const std::string& line) {
    out << printable(line) << '\n' << std::flush;
    said_at = std::chrono::steady_clock::now();
  };
  const auto on_bytes = [&](std::uint64_t) {
    if (signalled) throw StoringInterrupted();
    if (std::chrono::steady_clock::now() - said_at > reminder_interval)
      say("Still copying or checking shared objects.");
  };
  std::optional<RunLock> lock;
  try {
    // With nothing to store, a signal waits for the session, which journals it.
    std::optional<SignalWatcher> signals;
    if (!next.settings.shared.empty()) signals.emplace([&](bool) { signalled = true; });
    lock = claim_for(next, folder_of_file(next), {say, on_bytes});
  } catch (const StoringInterrupted&) {
    // What was half copied has been removed.
  }
  if (!signalled) return lock;
  say("Interrupted before the session began. Repeat the command to go on.");
  return std::nullopt;
}

}  // namespace perdure
