#pragma once

#include <map>
#include <ranges>

#include "messages/seams.hpp"

namespace perdure::sim {

/// A journal store in memory, which knows what it has synced.
class VirtualJournal final : public JournalStore {
 public:
  /// Told after each write, and after `open`, which counts as a sync.
  std::function<void(bool synced)> on_write;

  void open() override { write({}, /*sync=*/true); }

  void write(const std::vector<StoreWrite>& batch, bool sync) override {
    if (sync) undo_.clear();
    auto* undo = sync ? nullptr : &undo_.emplace_back();
    for (const auto& write : batch) {
      auto before = put(write);
      if (undo != nullptr) undo->push_back({write.key, std::move(before)});
    }
    if (on_write) on_write(sync);
  }

  void sync() override { write({}, /*sync=*/true); }

  void scan(std::string_view first, std::string_view last, const Visitor& visit) override {
    for (auto item = values_.lower_bound(first); item != values_.end() && item->first < last; ++item) {
      visit(item->first, item->second);
    }
  }

  [[nodiscard]] std::size_t unsynced_batches() const { return undo_.size(); }

  /// Power loss: of the batches since the last sync, only the first `surviving` had reached the disk.
  void lose_power(std::size_t surviving) {
    for (; undo_.size() > surviving; undo_.pop_back()) {
      for (const auto& write : std::views::reverse(undo_.back())) put(write);
    }
    undo_.clear();
  }

 private:
  /// Returns the value that it replaces.
  std::optional<std::string> put(const StoreWrite& write) {
    const auto [item, added] = values_.try_emplace(write.key);
    auto before = added ? std::nullopt : std::optional(std::move(item->second));
    if (write.value) {
      item->second = *write.value;
    } else {
      values_.erase(item);
    }
    return before;
  }

  std::map<std::string, std::string, std::less<>> values_;
  std::vector<std::vector<StoreWrite>> undo_;
};

}  // namespace perdure::sim
