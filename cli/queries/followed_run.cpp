#include "cli/queries/followed_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/wall_time.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"

namespace perdure {
namespace {

std::string names_and_sizes_in(const std::filesystem::path& folder) {
  std::string text;
  for (const auto& file : list_directory(folder)) {
    std::error_code gone;
    text += fmt::format("{} {} {};", file.filename().native(), file_size(file, gone),
                        last_write_time(file, gone).time_since_epoch().count());
  }
  return text;
}

}  // namespace

FollowedRun::FollowedRun(std::filesystem::path directory, ReportHistory::Keep keep)
    : directory_(std::move(directory)),
      keep_(keep),
      past_{ReportHistory(keep)},
      epoch_(static_cast<std::uint64_t>(wall_time().time_since_epoch().count())) {
  refresh();
}

void FollowedRun::refresh() {
  auto files = names_and_sizes_in(RunLayout(locate_run(directory_)).journal());
  if (stored_ && !stored_->live() && files == files_read_) return;
  auto stored = std::make_unique<StoredRun>(directory_);
  if (!read_on(stored->journal())) {
    past_ = {ReportHistory(keep_)};
    ++epoch_;
    read_on(stored->journal());
  }
  stored_ = std::move(stored);
  files_read_ = std::move(files);
}

bool FollowedRun::read_on(JournalStore& journal) {
  const auto known = past_.run.events;
  bool follows = known == 0;
  for_each_event(journal, follows ? 0 : known - 1, [&](Event event) {
    if (event.number == known) {
      follows = event.time == past_.last_time;
    } else if (follows) {
      observe(std::move(event));
    }
  });
  return follows;
}

void FollowedRun::observe(Event event) {
  apply(past_.run, event);
  past_.last_time = event.time;
  if (std::holds_alternative<SessionStarted>(event.body))
    past_.sessions.push_back({event.time, past_.run.running_time});
  if (const auto trial = trial_of(event)) {
    if (*trial >= past_.revisions.size()) past_.revisions.resize(*trial + 1);
    past_.revisions[*trial] = event.number;
  }
  past_.notes.observe(event);
  past_.history.observe(std::move(event));
}

Duration FollowedRun::running_time_at(Time time) const {
  const auto& sessions = past_.sessions;
  const auto next = std::ranges::upper_bound(sessions, time, {}, &SessionSpan::start);
  if (next == sessions.begin()) return {};
  const auto within = std::prev(next)->running_time_before + (time - std::prev(next)->start);
  return next == sessions.end() ? within : std::min(within, next->running_time_before);
}

}  // namespace perdure
