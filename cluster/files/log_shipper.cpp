#include "cluster/files/log_shipper.hpp"

#include <algorithm>
#include <sstream>
#include <tuple>

#include "cluster/files/cancellation.hpp"
#include "cluster/files/manifest.hpp"
#include "messages/rotated_log.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

constexpr Duration log_poll_interval = std::chrono::milliseconds(250);

/// How long an `Exit` waits for a head that neither answers nor is known to be away.
constexpr Duration log_flush_patience = std::chrono::seconds(5);

/// For a log that the head cannot write.
constexpr Duration log_retry_interval = std::chrono::seconds(5);

/// So that their headers fit a frame.
constexpr std::size_t most_logs_in_a_round = 1000;

/// The numbers in "TRIAL/attempt-N[-rank-R].log", if that is what they are.
std::optional<AttemptKey> key_of_log(const std::filesystem::path& file, const RunLayout& layout) {
  const auto current = file.extension() == rotated_log_suffix ? file.parent_path() / file.stem() : file;
  auto digits = current.lexically_relative(layout.trials()).string();
  std::ranges::replace_if(digits, [](char c) { return c < '0' || c > '9'; }, ' ');
  AttemptKey key;
  std::istringstream(digits) >> key.trial >> key.attempt >> key.rank;
  if (layout.log(key) != current) return std::nullopt;
  return key;
}

}  // namespace

LogShipper::LogShipper(RunLayout layout, HeadClient& head) : layout_(std::move(layout)), head_(head) {
  for (const auto& trial : list_directory(layout_.trials())) {
    if (!stamp_of(trial).value_or(FileStamp{}).is_directory()) continue;
    for (const auto& file : list_directory(trial)) {
      if (const auto key = key_of_log(file, layout_))
        logs_.try_emplace(*key, Followed{.cursor = {*key, layout_.log(*key)}, .complete = true});
    }
  }
  thread_ = host::start_quiet_thread([this] { run(); });
}

LogShipper::~LogShipper() {
  std::vector<AttemptKey> unsent;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, log] : logs_) {
      if (log.complete) unsent.push_back(key);
    }
  }
  for (const auto& key : unsent) finish(key, {});
  closing_.request_stop();
  thread_.join();
}

void LogShipper::follow(const AttemptKey& key) {
  const std::scoped_lock lock(mutex_);
  logs_.try_emplace(key, Followed{.cursor = {key, layout_.log(key)}});
  changed_.notify_all();
}

void LogShipper::finish(const AttemptKey& key, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!logs_.contains(key)) return;
  logs_.at(key).complete = hurry_ = true;
  changed_.notify_all();
  const auto setbacks = logs_.at(key).setbacks;
  const auto is_over = [&] { return !logs_.contains(key) || logs_.at(key).setbacks != setbacks; };
  while (!is_over()) {
    const auto advances = logs_.at(key).advances;
    const auto has_moved = [&] { return is_over() || logs_.at(key).advances != advances; };
    if (!changed_.wait_for(lock, stop, log_flush_patience, has_moved)) return;
  }
}

void LogShipper::run() {
  const auto closing = closing_.get_token();
  while (!closing.stop_requested()) {
    if (ship(gather())) continue;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, closing, [this] { return !logs_.empty(); });
    changed_.wait_for(lock, closing, log_poll_interval, [this] { return hurry_; });
  }
}

LogShipper::Round LogShipper::gather() {
  std::vector<std::tuple<AttemptKey, Followed*, bool>> logs;
  {
    const std::scoped_lock lock(mutex_);
    hurry_ = false;
    for (auto& [key, log] : logs_) logs.emplace_back(key, &log, log.complete);
  }
  // Equal shares, so that a flood from one trial does not hold up the others.
  const auto share = chunk_bytes / std::clamp<std::size_t>(logs.size(), 1, most_logs_in_a_round);
  const auto now = std::chrono::steady_clock::now();
  Round round;
  for (const auto& [key, log, was_complete] : logs) {
    if (round.logs.size() == most_logs_in_a_round) break;
    const auto set_back = [this, &setbacks = log->setbacks] {
      const std::scoped_lock lock(mutex_);
      ++setbacks;
    };
    try {
      if (now < log->retry_at) {
        set_back();
      } else if (const auto piece = log->cursor.next(share, round.bytes)) {
        round.request.pieces.push_back(*piece);
        round.logs.push_back(log);
      } else if (was_complete) {
        log->cursor.remove_files();
        const std::scoped_lock lock(mutex_);
        logs_.erase(key);
      }
    } catch (const StorageError&) {
      set_back();
    }
  }
  changed_.notify_all();
  return round;
}

bool LogShipper::ship(Round round) {
  if (round.logs.empty()) return false;
  std::vector<LogReceipt> receipts;
  try {
    receipts = head_
                   .ask<LogReceipts>({{round.request}, std::move(round.bytes)}, HeadClient::IfAway::give_up,
                                     closing_.get_token())
                   .receipts;
  } catch (const std::exception&) {
    // The next round tries again.
  }
  constexpr std::uint64_t flood_bytes = chunk_bytes / most_logs_in_a_round;
  bool more = false;
  for (std::size_t n = 0; n < round.logs.size(); ++n) {
    auto& log = *round.logs[n];
    const auto& piece = round.request.pieces[n];
    const bool answered = n < receipts.size();
    const bool arrived = answered && !receipts[n].failed;
    if (arrived) log.cursor.advance(piece, receipts[n].size);
    if (answered && !arrived) log.retry_at = std::chrono::steady_clock::now() + log_retry_interval;
    const std::scoped_lock lock(mutex_);
    ++(arrived ? log.advances : log.setbacks);
    more = more || (arrived && (log.complete || piece.rotate || piece.length >= flood_bytes));
  }
  changed_.notify_all();
  return more;
}

}  // namespace perdure::cluster
