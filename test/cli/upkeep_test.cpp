#include <fmt/format.h>

#include "cli/upkeep/commands.hpp"
#include "test/cli/diverted_output.hpp"
#include "test/cli/run_on_disk.hpp"

namespace perdure::test {
namespace {

struct DamagedRun : RunOnDisk {
  /// Leaves the run idle, with a checkpoint whose files are missing.
  void leave_from(Source source) {
    add(SessionStarted{.definition = {.settings = ranked_by_loss(), .source = std::move(source)}});
    run_trial("{}", {R"({"loss": 1})"});
    commit();
    store.reset();
  }

  [[nodiscard]] std::string repair() const {
    return standard_output_of(verify_run, {.directory = layout.root(), .repair = true});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(upkeep, DamagedRun)

BOOST_AUTO_TEST_CASE(a_repaired_run_continues_with_its_agents) {
  leave_from({.file = "/experiment.yaml", .cluster_flags = " --slurm"});
  BOOST_TEST(contains(repair(), fmt::format("  perdure resume '{}' --slurm\n", layout.root().string())));
}

BOOST_AUTO_TEST_CASE(an_embedded_run_is_offered_no_command_that_would_refuse_it) {
  leave_from({});
  const auto pruned =
      standard_output_of(prune_run, {.directory = layout.root(), .dry_run = true, .sets = {}});
  BOOST_TEST(contains(pruned, "Give it a rule in the program that started it.\n"));
  BOOST_TEST(contains(repair(), "Nothing was deleted. This run belongs to a host program"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
