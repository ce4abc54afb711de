#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "cli/queries/stored_run.hpp"
#include "cli/why/trial_notes.hpp"

namespace perdure {

/// A run and all its history, which can be brought up to date for the cost of the new events and the records.
class FollowedRun {
 public:
  /// These two throw as StoredRun does.
  FollowedRun(std::filesystem::path directory, ReportHistory::Keep keep);
  void refresh();

  [[nodiscard]] const std::filesystem::path& directory_as_typed() const { return directory_; }
  [[nodiscard]] const StoredRun& stored() const { return *stored_; }
  [[nodiscard]] const RunState& state() const { return stored_->state(); }
  [[nodiscard]] const ReportHistory& history() const { return past_.history; }
  [[nodiscard]] const TrialNotes& notes() const { return past_.notes; }

  /// The time of its first event, which tells it from other runs.
  [[nodiscard]] Time birth() const { return past_.sessions.front().start; }

  /// Changes when events that were read are no longer in the journal, as after power loss.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  /// The number of the last event, of the run or of one trial.
  [[nodiscard]] std::uint64_t revision() const { return past_.run.events; }
  [[nodiscard]] std::uint64_t revision_of(TrialId trial) const { return past_.revisions.at(trial); }

  /// The run's running time at that moment: a clock that stands still between sessions.
  [[nodiscard]] Duration running_time_at(Time time) const;

 private:
  struct SessionSpan {
    Time start;
    Duration running_time_before;
  };

  struct Past {
    ReportHistory history;
    TrialNotes notes{};
    RunRecord run{};
    Time last_time{};
    std::vector<std::uint64_t> revisions{};
    std::vector<SessionSpan> sessions{};
  };

  /// False, having read nothing, if the journal no longer holds the last event that was read.
  bool read_on(JournalStore& journal);
  void observe(Event event);

  std::filesystem::path directory_;
  ReportHistory::Keep keep_;
  std::unique_ptr<StoredRun> stored_;
  std::string files_read_;
  Past past_;
  std::uint64_t epoch_;
};

}  // namespace perdure
