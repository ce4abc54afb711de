#include <fmt/format.h>
#include <unistd.h>

#include <caf/actor_system.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <mutex>
#include <perdure/local_run.hpp>

#include "host/cpus.hpp"
#include "host/process_launcher.hpp"
#include "host/survivors.hpp"
#include "runtime/directory_claim.hpp"
#include "runtime/local_world.hpp"
#include "search/quoting.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

std::string quote_path(std::string_view path) {
  return shell_words({std::string(path)});
}

constexpr RefusalWording host_wording{quote_path, "in another directory"};

/// With absolute paths, so that every session finds the same places.
LocalRunOptions checked(LocalRunOptions options) {
  if (options.directory.empty())
    throw InputError("a local run needs a place for its journal. Set LocalRunOptions::directory.");
  if (options.cpus && (std::isnan(*options.cpus) || *options.cpus < 0.001 || *options.cpus > 1e6))
    throw InputError(fmt::format("LocalRunOptions::cpus is {}. Give from 0.001 to 1000000.", *options.cpus));
  if (options.memory == 0U)
    throw InputError("LocalRunOptions::memory is 0. Give a number of bytes, or leave it unset.");
  if (!options.on_notice) options.on_notice = [](const std::string&) {};
  for (auto* path : {&options.directory, &options.working_directory, &options.keeper}) {
    if (!path->empty()) *path = fs::absolute(*path).lexically_normal();
  }
  return options;
}

std::uint32_t milli_cpus_for(const Settings& settings, std::optional<double> cpus) {
  const auto needed = settings.resources.milli_cpus;
  const auto offered = milli_cpus_to_offer(cpus);
  if (offered >= needed) return offered;
  throw InputError(fmt::format(
      "resources.cpus asks for {:g} CPUs for each trial, but the run has {:g}. Lower it, or raise "
      "LocalRunOptions::cpus.",
      needed / 1000.0, offered / 1000.0));
}

LocalMachine machine_for(const Settings& settings, const LocalRunOptions& options, bool in_process) {
  if (in_process && settings.resources.gpus > 0) {
    throw InputError(
        "resources.gpus needs trials that are processes: a thread's CUDA context would outlive its attempt, "
        "and keep the card's memory. Set settings.command in place of Experiment::trial.");
  }
  if (in_process && settings.resources.num_workers > 1) {
    throw InputError(
        "resources.num_workers needs trials that are processes: ranks find each other through their "
        "environment, which threads share. Set settings.command in place of Experiment::trial.");
  }
  return open_local_machine(
      {milli_cpus_for(settings, options.cpus), options.memory, options.gpus, "LocalRunOptions::gpus"},
      settings.resources);
}

void check_program(const Settings& settings, const fs::path& working_directory) {
  if (settings.command.empty())
    throw InputError("the experiment has nothing to run. Set settings.command, or Experiment::trial.");
  if (std::error_code unreadable; !fs::is_directory(working_directory, unreadable)) {
    throw InputError(fmt::format("{} is not a directory. Set LocalRunOptions::working_directory to one.",
                                 quote_path(working_directory.native())));
  }
}

fs::path choose_keeper(const fs::path& chosen, const fs::path& packaged) {
  const auto& wanted = chosen.empty() ? packaged : chosen;
  if (::access(wanted.c_str(), X_OK) == 0) return wanted;
  if (!chosen.empty()) {
    throw InputError(
        fmt::format("{} is missing or not executable. Set LocalRunOptions::keeper to a perdure-keeper.",
                    quote_path(chosen.native())));
  }
  try {
    return find_keeper();
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{}, or set LocalRunOptions::keeper.", error.what()));
  }
}

/// A session from here would replace the record of the file, which `perdure resume` needs.
void refuse_command_line_run(const DirectoryClaim& directory) {
  if (directory.definition() == nullptr || is_embedded(*directory.definition())) return;
  throw InputError(
      fmt::format("{0} holds the run of an experiment file. Continue it with `perdure resume {0}`, or start "
                  "another search {1}.",
                  quote_path(directory.typed().native()), host_wording.elsewhere));
}

}  // namespace

struct LocalRun::Machine {
  caf::actor_system& system;
  LocalRunOptions options;
  fs::path packaged_keeper;

  std::mutex mutex{};  // Guards the rest. No callback takes it.
  std::optional<RunLock> lock{};
  std::optional<LocalWorld> world{};

  /// The lock goes last, so that the next holder finds no process or writer of ours.
  void release() {
    world.reset();
    lock.reset();
  }
};

LocalRun::LocalRun(caf::actor_system& system, Experiment experiment, LocalRunOptions options,
                   const char* packaged_keeper)
    : RunHandle(std::move(experiment)),
      machine_(std::make_unique<Machine>(system, checked(std::move(options)), packaged_keeper)) {
  if (dynamic_cast<caf::scheduler::test_coordinator*>(&system.scheduler()) != nullptr) {
    throw InputError(
        "a LocalRun needs an actor system with threads, and this one has the deterministic scheduler. Use a "
        "SimulatedRun in it.");
  }
}

LocalRun::~LocalRun() {
  interrupt(/*at_once=*/true);
  await_end();
}

void LocalRun::start_session(const Resume& resume) {
  const std::scoped_lock guard(machine_->mutex);
  const auto& options = machine_->options;
  // This refuses bad settings and a session under way before the directory is touched.
  const auto settings = prepare_session(resume, nullptr).definition.settings;
  await_end();
  machine_->release();

  auto step = experiment().trial;
  auto offered = machine_for(settings, options, step != nullptr);
  if (!step) check_program(settings, options.working_directory);
  auto keeper = step ? fs::path() : choose_keeper(options.keeper, machine_->packaged_keeper);

  DirectoryClaim directory(options.directory, host_wording);
  refuse_command_line_run(directory);
  auto session = prepare_session(resume, directory.definition());
  auto lock = directory.claim_for(session.definition, options.working_directory, {.say = options.on_notice});
  kill_survivors(lock.run_tag());
  machine_->world.emplace(LocalWorldOptions{directory.layout(), options.working_directory, std::move(keeper),
                                            std::move(offered), lock.run_tag(), std::move(step),
                                            lock.fence()});
  machine_->lock = std::move(lock);
  spawn_session(machine_->system, machine_->world->world(), std::move(session));
}

SessionEnd LocalRun::wait() {
  while (true) {
    await_end();
    const std::scoped_lock guard(machine_->mutex);
    // Another thread may have started the next session meanwhile.
    if (running()) continue;
    await_end();
    machine_->release();
    if (auto end = last_end()) return std::move(*end);
    throw InputError("the run has not been started, so there is nothing to wait for. Call start first.");
  }
}

}  // namespace perdure
