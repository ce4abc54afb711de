#include "cli/run/process_setup.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

#include "cli/exit_status.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

/// A program that waits for this one, and cannot pass SIGKILL on, names itself in PERDURE_PARENT.
void die_with_declared_parent() {
  const char* declared = std::getenv("PERDURE_PARENT");
  if (declared == nullptr) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (declared != std::to_string(getppid())) _exit(exit_interrupted);
  unsetenv("PERDURE_PARENT");
}

}  // namespace

void prepare_process(Signallers signallers) {
  hold_stop_signals(signallers);
  // If whoever started this process ignores SIGCHLD, every child would seem to have exited with 0.
  std::signal(SIGCHLD, SIG_DFL);
  die_with_declared_parent();
  anchor_python_path();
}

void anchor_python_path() {
  const char* inherited = std::getenv("PYTHONPATH");
  if (inherited == nullptr) return;
  std::string path = inherited;
  std::istringstream entries(path);
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty() && fs::path(entry).is_relative()) path += ":" + fs::absolute(entry).string();
  }
  setenv("PYTHONPATH", path.c_str(), 1);
}

}  // namespace perdure
