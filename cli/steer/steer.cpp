#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <iostream>
#include <perdure/input_error.hpp>
#include <set>
#include <thread>

#include "cli/queries/stored_run.hpp"
#include "cli/steer/commands.hpp"
#include "cli/steer/mailbox.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "host/run_lock.hpp"
#include "policy/orders.hpp"
#include "policy/session.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_interval = 50ms;
constexpr auto progress_interval = 250ms;
constexpr auto time_to_take_an_order = 30s;

[[noreturn]] void refuse_dead_run(const RunState& state, OrderVerb verb, const SteerOptions& options) {
  const auto problem = fmt::format("{} is not running", shell_quote(options.directory.native()));
  if (verb == OrderVerb::pause) throw InputError(problem + ", so there is nothing to pause.");
  auto command = resume_command(state, options.directory);
  if (verb == OrderVerb::stop) {
    if (options.trials.empty() || run_has_finished(state.run))
      throw InputError(problem + ", so there is nothing to stop. Its results stand as they are.");
    throw InputError(
        fmt::format("{}. Repeat this command once you have started it again with:\n  {}", problem, command));
  }
  if (options.trials.empty()) command += " --errored";
  for (const auto id : options.trials) command += fmt::format(" --trial {}", id);
  throw InputError(fmt::format("{}. This starts it again, and retries:\n  {}{}", problem, command,
                               lifted_limit(state.run)));
}

[[noreturn]] void refuse_stranger(uid_t owner) {
  const auto* user = ::getpwuid(owner);
  throw InputError(fmt::format("only the run's owner, {}, can steer it.",
                               user != nullptr ? user->pw_name : fmt::format("user {}", owner)));
}

std::vector<UserOrder> orders_for(const StoredRun& run, OrderVerb verb, const SteerOptions& options) {
  std::set<TrialId> trials;
  for (const auto id : options.trials) trials.insert(run.trial(id).id);
  if (trials.empty() && verb != OrderVerb::retry) return {{.verb = verb, .at_once = options.now}};
  for (const auto& [trial, checkpoints] : run.state().trials) {
    if (options.trials.empty() && (has_failed(trial.state) || trial.order == OrderVerb::pause))
      trials.insert(trial.id);
  }
  std::vector<UserOrder> orders;
  orders.reserve(trials.size());
  for (const auto id : trials) orders.push_back({.verb = verb, .trial = id, .at_once = options.now});
  return orders;
}

/// Nothing while the run has no mailbox, as when it is starting.
std::optional<std::string> try_to_post(const Mailbox& mailbox, const std::vector<UserOrder>& orders) {
  const auto owner = mailbox.owner();
  if (!owner) return std::nullopt;
  try {
    return mailbox.post(orders);
  } catch (const FileError& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
    if (error.code() == std::errc::permission_denied && *owner != ::geteuid()) refuse_stranger(*owner);
    throw InputError(fmt::format("{}. A SIGTERM to the run also pauses it.", error.what()));
  }
}

std::vector<OrderAnswer> deliver(const RunLayout& layout, const std::vector<UserOrder>& orders) {
  const Mailbox mailbox(layout.orders());
  const auto deadline = std::chrono::steady_clock::now() + time_to_take_an_order;
  std::optional<std::string> letter;
  while (true) {
    // Asked first, as a run writes its last answers before it lets go.
    const bool live = RunLock::is_held(layout.lock());
    const auto stage = letter ? mailbox.stage_of(*letter) : std::nullopt;
    if (stage == Mailbox::Stage::answered) {
      auto answers = mailbox.fetch_answers(*letter);
      if (!live) mailbox.close();
      return answers;
    }
    if (stage == Mailbox::Stage::taken && !live)
      return {{.detail = "the run died before it had answered; see `perdure status`"}};
    const bool gives_up = !live || std::chrono::steady_clock::now() > deadline;
    if (gives_up && (!stage || mailbox.withdraw(*letter))) {
      throw InputError(live
                           ? fmt::format("the run, which is {}, took no order for 30 seconds, so nothing was "
                                         "changed. Is it suspended, or still starting?",
                                         RunLock::holder(layout.lock()))
                           : "the run ended before it took the order, so nothing was changed.");
    }
    if (!stage) letter = try_to_post(mailbox, orders);
    std::this_thread::sleep_for(answer_interval);
  }
}

bool is_under_way(const SteerOptions& options, const RunLayout& layout) {
  if (!RunLock::is_held(layout.lock())) return false;
  if (options.trials.empty()) return true;
  const StoredRun run(options.directory);
  return std::ranges::any_of(options.trials, [&](TrialId id) {
    return run.trial(id).state == TrialState::running && run.trial(id).order;
  });
}

void warn_of_lost_work(const RunState& state) {
  const auto count = std::ranges::count_if(state.trials, [&](const TrialEntry& entry) {
    return entry.record.state == TrialState::running && cannot_save(state.definition.settings, entry.record);
  });
  if (count > 0)
    std::cout << fmt::format("With no checkpoint on offer, {} will start over.\n",
                             counted(static_cast<std::uint64_t>(count), "running trial"));
}

int steer(OrderVerb verb, const SteerOptions& options) {
  const StoredRun run(options.directory);
  if (is_embedded(run.state().definition))
    throw InputError("this run belongs to a host program, which alone can steer it.");
  const auto orders = orders_for(run, verb, options);
  if (!run.live() || run.state().run.ended) refuse_dead_run(run.state(), verb, options);
  if (orders.empty()) {
    std::cout << "No trial has failed or is paused, so there is nothing to retry.\n";
    return EXIT_SUCCESS;
  }
  std::size_t accepted = 0;
  for (const auto& answer : deliver(run.layout(), orders)) {
    if (answer.accepted) ++accepted;
    (answer.accepted ? std::cout : std::cerr << "perdure: ") << printable(answer.detail) << '\n';
  }
  if (accepted > 0 && verb == OrderVerb::pause) {
    if (options.trials.empty()) warn_of_lost_work(run.state());
    const auto way_on =
        options.trials.empty()
            ? resume_command(run.state(), options.directory)
            : fmt::format("{} {}", command_text("retry", options.directory), fmt::join(options.trials, " "));
    std::cout << "Continue with:\n  " << way_on << '\n';
  }
  std::cout.flush();
  while (accepted > 0 && options.wait && is_under_way(options, run.layout()))
    std::this_thread::sleep_for(progress_interval);
  return accepted == orders.size() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int pause_trials(const SteerOptions& options) {
  return steer(OrderVerb::pause, options);
}

int stop_trials(const SteerOptions& options) {
  return steer(OrderVerb::stop, options);
}

int retry_trials(const SteerOptions& options) {
  return steer(OrderVerb::retry, options);
}

}  // namespace perdure
