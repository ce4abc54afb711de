#include "storage/strays.hpp"

#include <boost/test/unit_test.hpp>

#include "test/support/run_builder.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::test {
namespace {

/// Trial 0 is in its first attempt, and holds checkpoint 0.1.1.
struct RunWithFiles : RunBuilder {
  TempDirectory directory;
  RunLayout layout{directory.path()};

  RunWithFiles() {
    start();
    report_and_save(1);
    write({"checkpoints/0.1.1/model", "trials/0/attempt-1.log", "trials/0/work/attempt-9.log"});
  }

  void write(const std::vector<std::string>& files) const {
    for (const auto& file : files) write_file(layout.root() / file, "");
  }

  [[nodiscard]] std::string strays() const {
    std::vector<std::string> names;
    for (const auto& path : find_strays(layout, state))
      names.push_back(path.lexically_relative(layout.root()));
    return fmt::to_string(fmt::join(names, " "));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stray_files, RunWithFiles)

BOOST_AUTO_TEST_CASE(what_a_crash_leaves_is_none) {
  write({"checkpoints/0.1.3/model", "staging/0.1.5/model", "trials/0/attempt-1-rank-1.log.1"});
  BOOST_TEST(strays() == "");
}

BOOST_AUTO_TEST_CASE(every_file_of_an_unknown_attempt_is_one) {
  write({"trials/0/attempt-3-rank-1.log", "trials/0/attempt-3.log.1", "checkpoints/0.3.1/model",
         "staging/0.3.3/model"});
  BOOST_TEST(strays() ==
             "trials/0/attempt-3-rank-1.log trials/0/attempt-3.log.1 checkpoints/0.3.1 staging/0.3.3");
}

BOOST_AUTO_TEST_CASE(every_file_of_an_unknown_trial_is_one) {
  write({"trials/4/attempt-1.log", "checkpoints/4.1.1/model", "staging/4.1.3/model"});
  BOOST_TEST(strays() == "trials/4 checkpoints/4.1.1 staging/4.1.3");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_that_a_clone_holds_is_none_though_its_trial_is_lost) {
  create();
  state.trials.front().checkpoints.push_back({.id = {1, 1, 3}});
  write({"checkpoints/1.1.1/model", "checkpoints/1.1.3/model"});
  BOOST_TEST(strays() == "checkpoints/1.1.1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
