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

enum class Worth : std::uint8_t { spare, last_of_a_trial, best_of_a_trial };

struct StockItem {
  std::uint64_t bytes = 0;
  std::optional<double> score{};
  Worth worth = Worth::spare;
  std::vector<TrialId> holders{};

  void raise_to(Worth least) { worth = std::max(worth, least); }
};

using Stock = std::map<CheckpointId, StockItem>;
using BytesById = std::map<CheckpointId, std::uint64_t>;

/// Holds on to the checkpoint with the best score that it is shown, or the first of equals.
class Front {
 public:
  explicit Front(Mode mode) : mode_(mode) {}

  void see(const CheckpointRecord* checkpoint, std::optional<double> score) {
    if (best_ != nullptr && !is_better(mode_, score, score_)) return;
    best_ = checkpoint;
    score_ = score;
  }
  void add_to(BytesById& sizes) const {
    if (best_ != nullptr) sizes[best_->id] = best_->content.bytes;
  }

 private:
  Mode mode_;
  const CheckpointRecord* best_ = nullptr;
  std::optional<double> score_;
};

BytesById those_that_have_to_stay(const CheckpointPolicy& policy, const RunState& state) {
  const auto& settings = state.definition.settings;
  BytesById staying;
  Front best_scoring(policy.score_order);
  Front of_the_best_trial(settings.mode);
  // A trial that leads for now may yet fall behind this one.
  Front of_the_best_finished_trial(settings.mode);
  for (const auto& entry : state.trials) {
    const auto& [trial, checkpoints] = entry;
    if (checkpoints.empty()) continue;
    const bool is_done = has_run_its_course(settings, trial);
    if (!is_done) staying[checkpoints.back().id] = checkpoints.back().content.bytes;
    for (const auto& checkpoint : checkpoints) {
      if (trial.state == TrialState::running && trial.attempts.back().source == checkpoint.id)
        staying[checkpoint.id] = checkpoint.content.bytes;
    }
    const auto best = best_checkpoint(entry, policy);
    if (!best) continue;
    if (is_ranked(best->score)) best_scoring.see(best->record, best->score);
    if (!is_ranked(trial.score)) continue;
    of_the_best_trial.see(best->record, trial.score);
    if (is_done) of_the_best_finished_trial.see(best->record, trial.score);
  }
  for (const auto& front : {best_scoring, of_the_best_trial, of_the_best_finished_trial})
    front.add_to(staying);
  return staying;
}

Stock take_stock(const CheckpointPolicy& policy, const RunState& state) {
  Stock stock;
  for (const auto& entry : state.trials) {
    const auto& [trial, checkpoints] = entry;
    if (checkpoints.empty()) continue;
    for (const auto& checkpoint : checkpoints) {
      auto& item = stock[checkpoint.id];
      item.bytes = checkpoint.content.bytes;
      item.holders.push_back(trial.id);
      if (!is_borrowed(trial, checkpoint.id))
        item.score = checkpoint_score(checkpoint, policy.score_attribute);
    }
    stock.at(checkpoints.back().id).raise_to(Worth::last_of_a_trial);
    if (const auto best = best_checkpoint(entry, policy))
      stock.at(best->record->id).raise_to(Worth::best_of_a_trial);
  }
  return stock;
}

std::uint64_t bytes_in(const Stock& stock) {
  std::uint64_t bytes = 0;
  for (const auto& [id, item] : stock) bytes += item.bytes;
  return bytes;
}

/// A checkpoint counts once for each trial that holds it. This is far quicker than taking stock.
std::uint64_t bytes_at_most(const RunState& state) {
  std::uint64_t bytes = 0;
  for (const auto& entry : state.trials) {
    for (const auto& checkpoint : entry.checkpoints) bytes += checkpoint.content.bytes;
  }
  return bytes;
}

}  // namespace

std::uint64_t checkpoint_bytes(const RunState& state) {
  return bytes_in(take_stock({}, state));
}

std::vector<CheckpointDropped> drops_for_disk_budget(const CheckpointPolicy& policy, const RunState& state) {
  if (!policy.disk_budget || bytes_at_most(state) <= *policy.disk_budget) return {};
  const auto stock = take_stock(policy, state);
  auto over = excess(bytes_in(stock), *policy.disk_budget);
  if (over == 0) return {};

  const auto staying = those_that_have_to_stay(policy, state);
  std::vector<const Stock::value_type*> queue;
  for (const auto& entry : stock) {
    if (!staying.contains(entry.first)) queue.push_back(&entry);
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
  std::uint64_t largest = 0;
  std::uint64_t yet_to_save = 0;
  for (const auto& [trial, checkpoints] : state.trials) {
    for (const auto& checkpoint : checkpoints) largest = std::max(largest, checkpoint.content.bytes);
    if (checkpoints.empty() && !is_finished(trial.state) && trial.save_support != SaveSupport::absent)
      ++yet_to_save;
  }
  if (largest == 0) return std::nullopt;
  auto room = *policy.disk_budget;
  for (const auto& [id, bytes] : those_that_have_to_stay(policy, state)) room = excess(room, bytes);
  return excess(room / largest, yet_to_save);
}

}  // namespace perdure
