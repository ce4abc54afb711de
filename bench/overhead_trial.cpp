// overhead_bench/programs/workload.py in C++, which can also save checkpoints and time each report.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <perdure/trial.hpp>
#include <vector>

namespace {

double setting(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtod(text, nullptr) : 0;
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void stamp(const char* what, double value = now()) {
  const char* path = std::getenv("BENCH_DIARY");
  const int diary = path != nullptr ? ::open(path, O_WRONLY | O_APPEND) : -1;
  if (diary < 0) throw std::runtime_error("this program is for bench/overhead and bench/scale to start");
  ::dprintf(diary, "%s %.6f %d\n", what, value, ::getpid());
  ::close(diary);
}

void write_file(const std::filesystem::path& path, std::size_t mebibytes, bool sync) {
  const std::vector<char> piece(std::size_t{1} << 20, 'x');
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT, 0644);
  for (std::size_t written = 0; written < mebibytes; ++written) {
    if (::write(file, piece.data(), piece.size()) != std::ssize(piece))
      throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
  if (sync) ::fsync(file);
  ::close(file);
}

/// First by itself, for comparison, and then as a checkpoint.
void save_once(perdure::Trial& trial, std::size_t mebibytes) {
  stamp("writing");
  write_file(trial.dir() / "plain", mebibytes, /*sync=*/true);
  stamp("written");
  std::filesystem::remove(trial.dir() / "plain");
  ::sync();
  stamp("saving");
  const auto save = [&](const auto& directory) { write_file(directory / "weights", mebibytes, false); };
  if (trial.report({{"loss", 0}}, save)) stamp("saved");
}

/// Until it is killed.
void time_each_report(perdure::Trial& trial) {
  for (double asked = now(); trial.report({{"loss", 0}}); asked = now()) {
    const double answered = now();
    stamp("asked", asked);
    stamp("answered", answered);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void train(perdure::Trial& trial) {
  stamp("began");
  if (const auto mebibytes = static_cast<std::size_t>(setting("BENCH_CHECKPOINT_MIB")); mebibytes > 0)
    return trial.id() == 0 ? time_each_report(trial) : save_once(trial, mebibytes);
  const auto reports = static_cast<int>(setting("BENCH_REPORTS"));
  const auto x = trial.param<double>("x");
  const auto bytes = static_cast<std::size_t>(setting("BENCH_CHECKPOINT_BYTES"));
  const auto save = [&](const auto& directory) { std::ofstream(directory / "x") << std::string(bytes, 'x'); };
  for (int step = 0; step < reports; ++step) {
    if (!(bytes > 0 ? trial.report({{"loss", x}}, save) : trial.report({{"loss", x}}))) return;
  }
  if (reports > 1) stamp("reported");
  if (const double idle = setting("BENCH_IDLE"); idle > 0)
    std::this_thread::sleep_for(std::chrono::duration<double>(idle));
}

}  // namespace

int main(int argc, char** argv) {
  return perdure::main(argc, argv, train);
}
