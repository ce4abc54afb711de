#include <iostream>
#include <perdure/input_error.hpp>

#include "cli/exit_status.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/upkeep/commands.hpp"
#include "cli/upkeep/idle_lock.hpp"
#include "cli/upkeep/repair.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "policy/session.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

class Verifier {
 public:
  explicit Verifier(std::filesystem::path directory)
      : typed_(std::move(directory)), layout_(locate_run(typed_)) {}

  int verify() {
    const auto health = examine();
    if (health.is_sound()) return EXIT_SUCCESS;
    std::cout << fmt::format("To save what can be saved, and keep the original:\n  {} --repair\n",
                             command_text("verify", typed_));
    return exit_internal_failure;
  }

  int repair() {
    refuse_newer_format();
    const auto lock = lock_idle_run(typed_);
    auto health = examine();
    if (health.is_sound()) return EXIT_SUCCESS;
    std::cout << '\n';
    if (health.journal_problem) {
      rebuild();
      health = examine();
      if (health.journal_problem) return exit_internal_failure;
      for (auto& path : find_unlisted_checkpoints(layout_, health.state)) {
        if (std::ranges::count(health.strays, path) == 0) health.strays.push_back(std::move(path));
      }
    }
    give_up_damaged_checkpoints(layout_, health);
    for (const auto& [checkpoint, holders, damage] : health.damaged_checkpoints)
      std::cout << fmt::format("Lost: {}.\n", describe(checkpoint));
    for (const auto& path : health.strays)
      std::cout << fmt::format("Moved {} to {}.\n", shown(path), shown(set_aside_path(layout_, path)));
    if (!health.damaged_objects.empty())
      std::cout
          << "The next session copies a damaged shared object again, from where the experiment has it.\n";
    std::cout << "Repaired. Nothing was deleted. "
              << (is_embedded(health.state.definition)
                      ? std::string(only_its_host_continues)
                      : fmt::format("Continue with:\n  {}\n", resume_command(health.state, typed_)));
    return EXIT_SUCCESS;
  }

 private:
  [[nodiscard]] std::string shown(const std::filesystem::path& path) const {
    return shell_quote((typed_ / path.lexically_relative(layout_.root())).native());
  }

  static std::string describe(const CheckpointRecord& checkpoint) {
    return fmt::format("checkpoint {}, of trial {} at step {}", RunLayout::name(checkpoint.id),
                       checkpoint.id.trial, checkpoint.step);
  }

  /// Before the lock is taken, which writes.
  void refuse_newer_format() const {
    try {
      load_definition(*open_rocksdb_reader(layout_.journal()));
    } catch (const NewerFormatError&) {
      throw;
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the examination tells of it.
    }
  }

  [[nodiscard]] RunHealth examine() const {
    auto health = examine_run(layout_);
    if (health.journal_problem) {
      std::cout << fmt::format("The journal is damaged: {}\n", printable(*health.journal_problem));
      return health;
    }
    std::cout << fmt::format("The journal is sound: {} add up to its records of {}.\n",
                             counted(health.state.run.events, "event"),
                             counted(health.state.trials.size(), "trial"));
    std::cout << fmt::format("{} of {} match their checksums.\n",
                             health.checkpoints - health.damaged_checkpoints.size(),
                             counted(health.checkpoints, "checkpoint"));
    for (const auto& [checkpoint, holders, damage] : health.damaged_checkpoints)
      std::cout << fmt::format("Damaged: {}: {}\n", describe(checkpoint), printable(damage));
    for (const auto& [name, damage] : health.damaged_objects)
      std::cout << fmt::format("Damaged: shared.{}: {}\n", printable(name), printable(damage));
    for (const auto& path : health.strays)
      std::cout << fmt::format("Unknown to the journal, which has lost its end or is older: {}\n",
                               shown(path));
    return health;
  }

  void rebuild() const {
    const auto [original, unreadable, losses] = rebuild_journal(layout_);
    std::cout << fmt::format("Rebuilt the journal. The original is in {}.\n", shown(original));
    for (const auto& part : unreadable) std::cout << fmt::format("Unreadable: {}.\n", printable(part));
    for (const auto& loss : losses) std::cout << fmt::format("Lost: {}.\n", loss);
    if (losses.empty()) std::cout << "No event is missing before the last that could be read.\n";
  }

  std::filesystem::path typed_;
  RunLayout layout_;
};

}  // namespace

int verify_run(const VerifyOptions& options) {
  try {
    Verifier verifier(options.directory);
    return options.repair ? verifier.repair() : verifier.verify();
  } catch (const NewerFormatError& error) {
    refuse_newer_run(options.directory, error);
  }
}

}  // namespace perdure
