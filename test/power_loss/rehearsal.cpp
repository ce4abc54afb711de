#include "test/power_loss/rehearsal.hpp"

#include <algorithm>

#include "storage/checkpoint_store.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"

namespace perdure::test {
namespace {

/// As a trial does it: with no sync.
void stage_files(const std::filesystem::path& directory) {
  write_file(directory / "model", "weights of " + directory.filename().string());
  write_file(directory / "optimizer" / "shards" / "0", std::string(std::size_t{10'000}, 'm'));
  std::filesystem::create_directory(directory / "empty");
  std::filesystem::create_symlink("model", directory / "latest");
}

bool has_record_of(const RunState& state, const CheckpointId& id) {
  return id.trial < state.trials.size() &&
         std::ranges::count(state.trials[id.trial].checkpoints, id, &CheckpointRecord::id) > 0;
}

class Player {
 public:
  Player(Script script, DiskFlaws flaws) : disk_(std::move(flaws)) { result_.script = std::move(script); }

  Rehearsal play() && {
    // As `perdure run` does, before it takes the lock.
    std::filesystem::create_directories(layout_.root());
    while (!try_to_finish()) disk_.mend();
    mark_milestone("at the end");
    close();
    for (auto& state : disk_.history()) {
      const auto& promised = std::prev(promises_.upper_bound(result_.cuts.size()))->second;
      result_.cuts.push_back({std::move(state), promised});
    }
    result_.sync_failed = disk_.has_failed();
    return std::move(result_);
  }

 private:
  bool try_to_finish() {
    try {
      open();
      std::uint64_t events = 0;
      for (auto& batch : result_.script) {
        events += batch.events.size();
        if (events > state_.run.events) play(batch);
      }
      return true;
    } catch (const StorageError& error) {
      // The disk fails once, so a second error means that the stores cannot recover.
      if (!result_.errors.empty()) throw;
      result_.errors.push_back(error);
      stall_ = {};
      return false;
    }
  }

  void open() {
    checkpoints_ = make_checkpoint_store(layout_);
    journal_->open();
    state_ = load_state(*journal_);
    promise_all_events();
    mark_milestone("after opening");
    for (const auto& id : checkpoints_->list()) {
      if (!has_record_of(state_, id)) remove(id);
    }
  }

  void close() {
    stall_ = {};
    journal_ = make_rocksdb_store(layout_.journal());
  }

  void play(ScriptedBatch& batch) {
    for (auto& event : batch.events) {
      if (auto* saved = std::get_if<CheckpointCommitted>(&event.body)) commit(saved->checkpoint);
    }
    write(batch);
    for (const auto& event : batch.events) {
      if (const auto* dropped = std::get_if<CheckpointDropped>(&event.body)) remove(dropped->checkpoint);
    }
    if (batch.then == Then::sync) {
      journal_->sync();
      promise_all_events();
    }
    if (batch.then == Then::stall_flush) stall_ = disk_.stall_other_threads();
    if (batch.then == Then::await_flush) await_flush();
    if (batch.then == Then::restart) {
      close();
      open();
    }
  }

  void write(ScriptedBatch& batch) {
    auto writes = record_events(state_, batch.events);
    if (batch.padding > 0) writes.push_back({"padding", std::string(batch.padding, 'x')});
    const bool sync = std::ranges::any_of(batch.events, needs_sync);
    journal_->write(writes, sync);
    if (sync) promise_all_events();
  }

  void commit(CheckpointRecord& checkpoint) {
    stage_files(layout_.staged(checkpoint.id));
    checkpoint.content = checkpoints_->commit(checkpoint.id);
    new_promise().checkpoints[checkpoint.id] = checkpoint;
  }

  void remove(const CheckpointId& id) {
    new_promise().checkpoints.erase(id);
    checkpoints_->remove(id);
  }

  void await_flush() {
    if (!stall_) return;  // An error came in between, and opening again has flushed.
    if (count_logs() < 2) throw std::logic_error("the script writes too little to cause a flush");
    stall_ = {};
    while (count_logs() > 1 && !disk_.has_failed()) std::this_thread::yield();
  }

  [[nodiscard]] std::ptrdiff_t count_logs() const {
    return std::ranges::count(list_directory(layout_.journal()), ".log", &std::filesystem::path::extension);
  }

  void promise_all_events() {
    auto& promised = new_promise();
    promised.events = std::max(promised.events, state_.run.events);
  }

  /// What is written to the result holds from the disk's next state on.
  Promised& new_promise() {
    return promises_.try_emplace(disk_.history_size(), promises_.rbegin()->second).first->second;
  }

  void mark_milestone(std::string moment) {
    disk_.remember(std::move(moment));
    result_.milestones.push_back(disk_.history_size() - 1);
  }

  ForgetfulDisk disk_;
  RunLayout layout_ = layout_on(disk_.root());
  std::unique_ptr<JournalStore> journal_ = make_rocksdb_store(layout_.journal());
  std::unique_ptr<CheckpointStore> checkpoints_;
  std::unique_lock<std::mutex> stall_;  // Goes before the journal, which waits for its threads.
  RunState state_;
  std::map<std::size_t, Promised> promises_{{0, {}}};  // By the first state of the disk that they bind.
  Rehearsal result_;
};

}  // namespace

RunLayout layout_on(const std::filesystem::path& disk) {
  return RunLayout(disk / "runs" / "search");
}

Rehearsal rehearse(Script script, DiskFlaws flaws) {
  return Player(std::move(script), std::move(flaws)).play();
}

}  // namespace perdure::test
