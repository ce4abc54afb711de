#pragma once

#include <map>

#include "messages/json.hpp"
#include "messages/keys.hpp"
#include "messages/layout.hpp"
#include "messages/seams.hpp"

namespace perdure::sim {

/// What a simulated trial saves.
struct SavedTrial {
  std::uint64_t step = 0;
  bool complete = false;
  Json state{};
};

/// A checkpoint store in memory. A commit is one durable step; the syncs behind the real one have their own
/// test.
class VirtualCheckpoints final : public CheckpointStore {
 public:
  struct Stored {
    std::map<std::uint32_t, SavedTrial> ranks;
    bool synced = false;  // An agent's, even while it is only staged.
    bool committed = false;
    bool damaged = false;

    /// A rank that has no part of its own gets the first.
    [[nodiscard]] const SavedTrial& saved(std::uint32_t rank = 0) const {
      return ranks.contains(rank) ? ranks.at(rank) : ranks.begin()->second;
    }
  };

  /// Told before a checkpoint is removed or set aside.
  std::function<void(const CheckpointId&, const Stored&, bool set_aside)> on_removal;

  void stage(const CheckpointId& id, SavedTrial saved, std::uint32_t rank = 0, bool synced = false) {
    auto& stored = stored_[id];
    stored.ranks[rank] = std::move(saved);
    stored.synced = stored.synced || synced;
  }
  void damage(const CheckpointId& id) { stored_.at(id).damaged = true; }

  [[nodiscard]] const Stored* find(const CheckpointId& id) const {
    const auto found = stored_.find(id);
    return found == stored_.end() ? nullptr : &found->second;
  }

  void lose_power() {
    std::erase_if(stored_, [](const auto& item) { return !item.second.committed && !item.second.synced; });
  }

  CheckpointContent commit(const CheckpointId& id) override {
    const auto found = stored_.find(id);
    if (found == stored_.end()) throw StorageError("nothing is staged as " + RunLayout::name(id));
    found->second.committed = true;
    return content_of(id, found->second);
  }

  std::optional<std::string> find_damage(const CheckpointRecord& checkpoint) override {
    const auto* stored = find(checkpoint.id);
    if (stored == nullptr || !stored->committed) return "it is missing";
    if (stored->damaged || checkpoint.content != content_of(checkpoint.id, *stored)) {
      return "its checksum has changed";
    }
    return std::nullopt;
  }

  void remove(const CheckpointId& id) override { erase(id, /*set_aside=*/false); }
  void set_aside(const CheckpointId& id) override { erase(id, /*set_aside=*/true); }

  std::vector<CheckpointId> list() override {
    std::vector<CheckpointId> ids;
    ids.reserve(stored_.size());
    for (const auto& [id, stored] : stored_) ids.push_back(id);
    return ids;
  }

 private:
  static CheckpointContent content_of(const CheckpointId& id, const Stored& stored) {
    return {.files = 1, .bytes = dump(stored.saved().state).size(), .digest = RunLayout::name(id)};
  }

  void erase(const CheckpointId& id, bool set_aside) {
    if (const auto* stored = find(id); stored != nullptr && on_removal) on_removal(id, *stored, set_aside);
    stored_.erase(id);
  }

  std::map<CheckpointId, Stored> stored_;
};

}  // namespace perdure::sim
