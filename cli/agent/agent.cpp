#include <fmt/format.h>

#include <atomic>
#include <future>
#include <iostream>
#include <perdure/input_error.hpp>

#include "cli/agent/membership.hpp"
#include "cli/agent/work_directory.hpp"
#include "cli/exit_status.hpp"
#include "cli/run/console.hpp"
#include "cli/run/offered_machine.hpp"
#include "cli/run/process_setup.hpp"
#include "cli/run/signals.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "cluster/net/name_book.hpp"
#include "cluster/slurm/slurm_job.hpp"
#include "host/host_name.hpp"
#include "host/process_launcher.hpp"
#include "host/survivors.hpp"

namespace perdure {
namespace {

std::string wished_name(const AgentOptions& options) {
  if (options.name && cluster::node_name_from(*options.name) != *options.name) {
    throw InputError(
        fmt::format("--name: `{}` cannot name a node. Use up to 64 letters, digits, dots, dashes and "
                    "underscores, beginning with a letter or digit.",
                    printable(*options.name)));
  }
  const auto grant = cluster::slurm_grant();
  return cluster::node_name_from(options.name.value_or(grant ? grant->node : host::host_name()));
}

/// What can be refused without the head is refused before any wait for it.
void check_agent_flags(const AgentOptions& options) {
  if (requested_share(options.cpus, options.hardware).milli_cpus == 0)
    throw InputError("--cpus 0 leaves an agent nothing to offer. Give it more, or leave the flag out.");
  const auto is_odd = [](unsigned char letter) {
    return std::isgraph(letter) == 0 || letter == '[' || letter == '/';
  };
  if (options.address && (options.address->empty() || std::ranges::any_of(*options.address, is_odd) ||
                          std::ranges::count(*options.address, ':') == 1)) {
    throw InputError(
        fmt::format("--address: `{}` is not a host name or an IP address. Give one without a port.",
                    printable(*options.address)));
  }
  find_keeper();
}

/// Why it is leaving, if the join file does not come.
std::variant<cluster::JoinFile, Departure> first_join_file(const AgentOptions& options,
                                                           const JoinSource& source) {
  if (auto join = source()) return std::move(*join);
  const auto file = shell_quote(options.join_file.native());
  if (options.no_wait)
    throw InputError(fmt::format(
        "there is no join file {}. `perdure run --listen` writes it into the run's directory.", file));
  std::cout << "Waiting for the join file " << file << ", which is not there yet.\n" << std::flush;
  std::atomic<bool> signalled = false;
  const SignalWatcher signals([&](bool) { signalled = true; }, Signallers::also_managers);
  const auto deadline = cluster::LinkClock::now() + ClusterSettings{}.head_timeout;
  if (auto join = await_join_file(source, [&] { return signalled || cluster::LinkClock::now() > deadline; }))
    return std::move(*join);
  return signalled ? Departure{.words = "Stopped waiting."}
                   : Departure{exit_interrupted, "It did not come. Leaving."};
}

Departure serve_as_member(MembershipOptions options) {
  Console console(std::cout);
  options.say = [&console](const std::string& line) { console.print({printable(line)}); };
  // On a thread of its own, so that a stalled terminal stalls no trial.
  auto serving = std::async(std::launch::async, [&] {
    const auto finish = [](Console* done) { done->finish({}); };
    const std::unique_ptr<Console, decltype(finish)> finisher(&console, finish);
    Membership membership(std::move(options));
    const SignalWatcher signals([&](bool at_once) { membership.interrupt(at_once); },
                                Signallers::also_managers);
    return membership.serve();
  });
  console.print_until_finished();
  return serving.get();
}

int announce_departure(const Departure& departure) {
  if (departure.exit_status == exit_bad_input) throw InputError(departure.words);
  if (departure.exit_status == exit_internal_failure) throw std::runtime_error(departure.words);
  std::cout << printable(departure.words) << '\n' << std::flush;
  return departure.exit_status;
}

}  // namespace

int run_agent(const AgentOptions& options) {
  check_agent_flags(options);
  const auto name = wished_name(options);
  // While signals still end the process, as this may wait for a pipe.
  const auto source = join_source_at(options.join_file);
  prepare_process(Signallers::also_managers);
  std::optional<WorkDirectory> work;
  if (options.work_directory) work = WorkDirectory::claim(*options.work_directory);

  const auto first = first_join_file(options, source);
  if (const auto* departure = std::get_if<Departure>(&first)) return announce_departure(*departure);
  const auto& join = std::get<cluster::JoinFile>(first);
  const auto run_id = join.credentials.run_id();
  if (!work) work = WorkDirectory::claim_default(run_id, name);
  std::cout << "Working in " << shell_quote(work->root().native()) << ".\n" << std::flush;
  if (const auto killed = kill_survivors(work->run_tag()); killed > 0)
    std::cout << "Ended " << counted(killed, "process", "es") << " that the last agent here left behind.\n";

  const auto departure = serve_as_member(
      {.flags = options,
       .join_source = source,
       .run_id = run_id,
       .head_timeout = join.head_timeout,
       .greeting = {work->identity(name), cluster::unique_token(), name, options.address.has_value()},
       .work_directory = work->folder_for(run_id),
       .run_tag = work->run_tag(),
       .say = {}});
  if (const auto kept = work->clean(run_id))
    std::cout << "Trials' own folders, and any log that the head lacks, stay in "
              << shell_quote(kept->native()) << ".\n";
  return announce_departure(departure);
}

}  // namespace perdure
