#pragma once

#include <filesystem>
#include <memory>
#include <perdure/run_state.hpp>

#include "cli/views/history.hpp"
#include "messages/layout.hpp"
#include "messages/seams.hpp"

namespace perdure {

/// The absolute path of a directory that has a journal. Otherwise throws InputError, naming the runs nearby.
std::filesystem::path locate_run(const std::filesystem::path& directory);

/// Throws the InputError that a NewerFormatError stands for.
[[noreturn]] void refuse_newer_run(const std::filesystem::path& directory, const std::exception& error);

/// A run directory as it was when opened, whether the run is live or dead. Changes no file.
class StoredRun {
 public:
  /// Throws InputError if there is no run that this release can read.
  explicit StoredRun(const std::filesystem::path& directory);

  /// Its paths are absolute.
  [[nodiscard]] const RunLayout& layout() const { return layout_; }

  /// Whether a process holds the run's lock.
  [[nodiscard]] bool live() const { return live_; }

  /// Of a dead run, the state as a resume will find it: no attempt is open. A live run's
  /// running time counts up to now, which `last_event_at` then is.
  [[nodiscard]] const RunState& state() const { return state_; }

  /// Throws InputError if the run has no such trial.
  [[nodiscard]] const TrialRecord& trial(TrialId id) const;

  /// On standard error, if the files show that a run which is not live had got further than its journal.
  void warn_of_lost_end() const;

  JournalStore& journal() { return *journal_; }

  /// Reads the whole event log.
  ReportHistory read_history(ReportHistory::Keep keep);

 private:
  RunLayout layout_;
  bool live_ = false;
  std::unique_ptr<JournalStore> journal_;
  RunState state_;
};

}  // namespace perdure
