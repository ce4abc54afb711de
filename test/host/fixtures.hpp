#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/seams.hpp"
#include "test/host/recorder.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::test {

/// Waits for the condition, for far longer than it should ever take.
bool eventually(const std::function<bool()>& condition);

void write_script(const std::filesystem::path& file, const std::string& content);

bool is_alive(pid_t pid);

/// Makes these system calls fail, for this thread and whatever it starts. False if the kernel will not.
bool fail_system_calls(const std::vector<unsigned>& numbers, int error);

/// A fresh folder, removed afterwards.
struct Scratch {
  Scratch();
  ~Scratch();

  std::filesystem::path folder;
};

/// Sets a variable of this process's environment, and restores it afterwards.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// A real launcher with a run tag of its own, whose trials are shell scripts that run in `folder`.
struct Bench : Scratch {
  Bench();

  /// Starts over with another launcher.
  void use_keeper(const std::filesystem::path& keeper);

  /// In the script, `say LINE` sends a message, `hear` reads one into $reply, `ask LINE` does both, `begin`
  /// takes `start` and answers it, and `note NAME PID` records a process for `noted`.
  [[nodiscard]] ProcessSpec shell(const std::string& script);

  // NOLINTBEGIN(modernize-use-nodiscard): some tests want only the process.
  /// Answers every request with `proceed`.
  Recorder start(const ProcessSpec& spec) const;
  /// Leaves the answers to the test.
  Recorder start_unanswered(const ProcessSpec& spec) const;
  Exit run(const ProcessSpec& spec) const { return wait_for_exit(start(spec)); }
  // NOLINTEND(modernize-use-nodiscard)

  static Exit wait_for_exit(const Recorder& heard);
  /// Waits for the note.
  [[nodiscard]] pid_t noted(const std::string& name) const;
  /// Waits for the program, its keeper and the processes that `family` starts.
  [[nodiscard]] std::vector<pid_t> noted_family() const;

  std::uint64_t run_tag;
  std::unique_ptr<Launcher> launcher;
  TrialId next_trial = 0;
};

/// Script that starts a child, and a daemon with its own session and no environment that ignores SIGTERM.
inline constexpr const char* family = R"sh(
  note keeper $PPID; note program $$
  sleep 600 & note child $!
  (env -i "$(command -v setsid)" /bin/sh -c 'trap "" TERM HUP; echo $$ > daemon.pid; exec sleep 600' &)
  until [ -s daemon.pid ]; do sleep 0.01; done
)sh";

/// Script that starts a chain of processes, each of which forks, changes session and exits at once.
/// All hold a lock on the file `hopper`, which is free only when the last is dead.
inline constexpr const char* hopper = R"sh(
  python3 -S -c '
import fcntl, os, time
held = open("hopper", "w")
fcntl.flock(held, fcntl.LOCK_EX)
end = time.monotonic() + 120
while time.monotonic() < end and os.fork() == 0:
    os.setsid()
os._exit(0)'
)sh";

bool hopper_is_alive(const std::filesystem::path& folder);

}  // namespace perdure::test
