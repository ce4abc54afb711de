#include "policy/disk_budget.hpp"

#include <algorithm>
#include <map>
#include <perdure/lineage.hpp>

#include "messages/bytes.hpp"
#include "messages/keys.hpp"
#include "messages/ranking.hpp"
#include "policy/retention.hpp"

namespace perdure {
namespace {

enum class Worth : std::uint8_t { spare, last_of_a_trial, best_of_a_trial, has_to_stay };

struct StockItem {
  std::uint64_t bytes = 0;
  std::optional<double> score{};
  Worth worth = Worth::spare;
  std::vector<TrialId> holders{};

  void raise_to(Worth least) { worth = std::max(worth, least); }
};

using Stock = std::map<CheckpointId, StockItem>;

/// Holds on to the checkpoint with the best score that it is shown, or the first of equals.
class Front {
 public:
  explicit Front(Mode mode) : mode_(mode) {}

  void see(const CheckpointId& id, std::optional<double> score) {
    if (id_ && !is_better(mode_, score, score_)) return;
    id_ = id;
    score_ = score;
  }
  void protect_in(Stock& stock) const {
    if (id_) stock.at(*id_).raise_to(Worth::has_to_stay);
  }

 private:
  Mode mode_;
  std::optional<CheckpointId> id_;
  std::optional<double> score_;
};

void add_to_stock(Stock& stock, const TrialEntry& entry, const CheckpointPolicy& policy, bool may_continue) {
  const auto& [trial, checkpoints] = entry;
  for (const auto& checkpoint : checkpoints) {
    auto& item = stock[checkpoint.id];
    item.bytes = checkpoint.content.bytes;
    item.holders.push_back(trial.id);
    if (!is_borrowed(trial, checkpoint.id)) item.score = checkpoint_score(checkpoint, policy.score_attribute);
    if (trial.state == TrialState::running && trial.attempts.back().source == checkpoint.id)
      item.raise_to(Worth::has_to_stay);
  }
  stock.at(checkpoints.back().id).raise_to(may_continue ? Worth::has_to_stay : Worth::last_of_a_trial);
}

Stock take_stock(const CheckpointPolicy& policy, const RunState& state) {
  const auto& settings = state.definition.settings;
  Stock stock;
  Front best_scoring(policy.score_order);
  Front of_the_best_trial(settings.mode);
  // A trial that leads for now may yet fall behind this one.
  Front of_the_best_finished_trial(settings.mode);
  for (const auto& entry : state.trials) {
    if (entry.checkpoints.empty()) continue;
    const bool is_done = has_run_its_course(settings, entry.record);
    add_to_stock(stock, entry, policy, !is_done);
    const auto best = best_checkpoint(entry, policy);
    if (!best) continue;
    const auto& id = best->record->id;
    stock.at(id).raise_to(Worth::best_of_a_trial);
    if (is_ranked(best->score)) best_scoring.see(id, best->score);
    if (!is_ranked(entry.record.score)) continue;
    of_the_best_trial.see(id, entry.record.score);
    if (is_done) of_the_best_finished_trial.see(id, entry.record.score);
  }
  for (const auto& front : {best_scoring, of_the_best_trial, of_the_best_finished_trial})
    front.protect_in(stock);
  return stock;
}

std::uint64_t bytes_in(const Stock& stock, Worth least) {
  std::uint64_t bytes = 0;
  for (const auto& [id, item] : stock) bytes += item.worth >= least ? item.bytes : 0;
  return bytes;
}

}  // namespace

std::uint64_t checkpoint_bytes(const RunState& state) {
  return bytes_in(take_stock({}, state), Worth::spare);
}

std::vector<CheckpointDropped> drops_for_disk_budget(const CheckpointPolicy& policy, const RunState& state) {
  if (!policy.disk_budget) return {};
  const auto stock = take_stock(policy, state);
  auto over = excess(bytes_in(stock, Worth::spare), *policy.disk_budget);
  if (over == 0) return {};

  std::vector<const Stock::value_type*> queue;
  for (const auto& entry : stock) {
    if (entry.second.worth != Worth::has_to_stay) queue.push_back(&entry);
  }
  // Stable, so that of equals the older goes first.
  std::ranges::stable_sort(queue, [&](const auto* a, const auto* b) {
    if (a->second.worth != b->second.worth) return a->second.worth < b->second.worth;
    return is_better(policy.score_order, b->second.score, a->second.score);
  });
  std::vector<CheckpointDropped> drops;
  for (const auto* entry : queue) {
    if (over == 0) break;
    for (const auto holder : entry->second.holders)
      drops.push_back({holder, entry->first, DropReason::disk_budget});
    over = excess(over, entry->second.bytes);
  }
  return drops;
}

std::optional<std::uint64_t> room_for_new_trials(const CheckpointPolicy& policy, const RunState& state) {
  if (!policy.disk_budget) return std::nullopt;
  const auto stock = take_stock(policy, state);
  std::uint64_t largest = 0;
  for (const auto& [id, item] : stock) largest = std::max(largest, item.bytes);
  if (largest == 0) return std::nullopt;
  const auto yet_to_save = std::ranges::count_if(state.trials, [](const TrialEntry& entry) {
    return !is_finished(entry.record.state) && entry.checkpoints.empty() &&
           entry.record.save_support != SaveSupport::absent;
  });
  const auto places = excess(*policy.disk_budget, bytes_in(stock, Worth::has_to_stay)) / largest;
  return excess(places, static_cast<std::uint64_t>(yet_to_save));
}

}  // namespace perdure
