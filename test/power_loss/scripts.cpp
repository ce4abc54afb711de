#include "test/power_loss/scripts.hpp"

#include <utility>

#include "test/support/run_builder.hpp"

namespace perdure::test {
namespace {

struct ScriptWriter : RunBuilder {
  Script script;

  ScriptWriter() {
    end_batch();
    start();
    end_batch();
  }

  void end_batch(Then then = Then::go_on, std::size_t padding = 0) {
    script.push_back({std::exchange(events, {}), then, padding});
  }

  void report_twice(Then then = Then::go_on, std::size_t padding = 0) {
    report(0.5);
    report(0.25);
    end_batch(then, padding);
  }

  void save_and_drop_older() {
    report_twice();
    saved();
    if (entry().checkpoints.size() > 1) add(CheckpointDropped{trial().id, entry().checkpoints.front().id});
    end_batch();
  }
};

}  // namespace

Script short_search(int sessions) {
  ScriptWriter run;
  for (int session = 1; session < sessions; ++session) {
    run.save_and_drop_older();
    run.report_twice(Then::sync);
    run.report_twice();
    run.report_twice(Then::restart);
    run.report_twice();
  }
  run.save_and_drop_older();
  run.exit();
  run.create();
  run.start();
  run.end_batch();
  run.report_twice();
  return run.script;
}

Script flood_of_reports() {
  constexpr std::size_t megabyte = std::size_t{1} << 20U;
  ScriptWriter run;
  run.report_twice(Then::stall_flush);
  for (int batch = 0; batch < 11; ++batch) run.report_twice(Then::go_on, megabyte);
  run.fail();
  run.end_batch();
  run.start();
  run.end_batch();
  run.report_twice(Then::await_flush);
  run.report_twice();
  return run.script;
}

}  // namespace perdure::test
