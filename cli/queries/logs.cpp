#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <perdure/input_error.hpp>
#include <thread>

#include "cli/queries/commands.hpp"
#include "cli/queries/log_reader.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "host/run_lock.hpp"
#include "storage/journal.hpp"

namespace perdure {
namespace {

// Polling also works on network file systems, which send no change notifications.
constexpr auto poll_interval = std::chrono::milliseconds(250);

/// Copies a trial's logs, each call going on from where the last one ended.
class LogCopier {
 public:
  LogCopier(const RunLayout& layout, const LogsOptions& options, std::ostream& out)
      : layout_(layout), options_(options), out_(out) {}

  /// Returns whether there was anything new.
  bool catch_up(const TrialRecord& trial) {
    bool copied = false;
    for (const auto& attempt : trial.attempts) {
      if (attempt.number < attempt_ || attempt.number != options_.attempt.value_or(attempt.number)) continue;
      if (attempt.number > attempt_) begin(attempt, !options_.attempt && trial.attempts.size() > 1);
      reader_.read([&](std::string_view bytes) {
        write(options_.terminal ? filter_.feed(bytes) : bytes);
        copied = true;
      });
    }
    out_.flush();
    return copied;
  }

  void finish() { write(filter_.finish()); }

 private:
  void begin(const AttemptRecord& attempt, bool with_heading) {
    finish();
    attempt_ = attempt.number;
    reader_ = LogReader(layout_.log({.trial = options_.trial, .attempt = attempt_, .rank = options_.rank}));
    if (!with_heading) return;
    write(fmt::format("{}{}\n", mid_line_ ? "\n" : "", log_heading(attempt)));
  }

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    out_ << bytes;
    mid_line_ = !bytes.ends_with('\n');
  }

  const RunLayout& layout_;
  const LogsOptions& options_;
  std::ostream& out_;
  TerminalFilter filter_;
  std::uint32_t attempt_ = 0;
  LogReader reader_;
  bool mid_line_ = false;
};

TrialRecord chosen_trial(const StoredRun& run, const LogsOptions& options) {
  const auto& trial = run.trial(options.trial);
  if (options.attempt && (*options.attempt == 0 || *options.attempt > trial.attempts.size())) {
    throw InputError(fmt::format("trial {} has no attempt {}; it has {}, and they count from 1", trial.id,
                                 *options.attempt, counted(trial.attempts.size(), "attempt")));
  }
  // `num_workers` may have changed on a resume.
  std::size_t ranks = run.state().definition.settings.resources.num_workers;
  for (const auto& attempt : trial.attempts) ranks = std::max(ranks, attempt.ranks.size());
  if (options.rank >= ranks) {
    throw InputError(fmt::format("trial {} has no rank {}; it has {}, and they count from 0", trial.id,
                                 options.rank, counted(ranks, "rank")));
  }
  return trial;
}

bool may_write_more(const TrialRecord& trial, std::optional<std::uint32_t> attempt) {
  return attempt ? !trial.attempts.at(*attempt - 1).outcome : !is_finished(trial.state);
}

}  // namespace

void show_logs(const LogsOptions& options, std::ostream& out) {
  StoredRun run(options.directory);
  auto trial = chosen_trial(run, options);
  bool live = run.live();
  LogCopier copier(run.layout(), options, out);
  // The journal is read before the files, so an attempt that it shows as over is copied to its end.
  while (true) {
    const bool copied = copier.catch_up(trial);
    if (!options.follow || !live || !out || !may_write_more(trial, options.attempt)) break;
    std::this_thread::sleep_for(poll_interval);
    // Opening the journal costs far more than reading a file, and an attempt that still writes is not over.
    if (copied) continue;
    live = RunLock::is_held(run.layout().lock());
    run.journal().open();
    trial = load_trial(run.journal(), options.trial).value_or(trial);
  }
  copier.finish();
}

}  // namespace perdure
