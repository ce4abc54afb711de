#pragma once

#include <fstream>
#include <perdure/input_error.hpp>
#include <span>
#include <sstream>

#include "host/run_lock.hpp"
#include "messages/layout.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "test/cli/story.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::test {

/// A story that is journalled in a temporary run directory, as a runtime would.
class RunOnDisk : public Story {
 public:
  RunOnDisk() { store->open(); }

  void commit() {
    store->write(record_events(committed_, std::span(events).subspan(committed_.run.events)), false);
  }

  /// Commits, and gives what the command prints.
  template <class Options>
  std::string output(void (*command)(const Options&, std::ostream&), Options options = {}) {
    commit();
    if (options.directory.empty()) options.directory = layout.root();
    std::ostringstream out;
    command(options, out);
    return out.str();
  }

  template <class Options>
  std::string refusal(void (*command)(const Options&, std::ostream&), Options options = {}) {
    try {
      return "not refused: " + output(command, std::move(options));
    } catch (const InputError& error) {
      return error.what();
    }
  }

  void print(TrialId trial, std::uint32_t attempt, std::string_view bytes) const {
    std::filesystem::create_directories(layout.trial(trial));
    std::ofstream(layout.log({trial, attempt}), std::ios::app | std::ios::binary) << bytes;
  }

  TempDirectory folder;
  std::filesystem::path root = folder.path();
  RunLayout layout{root / "perdure-runs" / "my run"};
  std::unique_ptr<JournalStore> store = make_rocksdb_store(layout.journal());

 private:
  RunState committed_;
};

}  // namespace perdure::test
