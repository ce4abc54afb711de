#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "messages/seams.hpp"

// Stores that call `RunLock::fence` before each change, so that a head that wakes from a freeze does not
// write to a run that another host has taken over.
namespace perdure {

class FencedJournal final : public JournalStore {
 public:
  FencedJournal(std::unique_ptr<JournalStore> store, std::function<void()> fence)
      : store_(std::move(store)), fence_(std::move(fence)) {}

  void open() override { fenced().open(); }
  void write(const std::vector<StoreWrite>& batch, bool sync) override { fenced().write(batch, sync); }
  void sync() override { store_->sync(); }
  void scan(std::string_view first, std::string_view last, const Visitor& visit) override {
    store_->scan(first, last, visit);
  }

 private:
  JournalStore& fenced() {
    if (fence_) fence_();
    return *store_;
  }

  std::unique_ptr<JournalStore> store_;
  std::function<void()> fence_;
};

class FencedCheckpoints final : public CheckpointStore {
 public:
  FencedCheckpoints(std::unique_ptr<CheckpointStore> store, std::function<void()> fence)
      : store_(std::move(store)), fence_(std::move(fence)) {}

  CheckpointContent commit(const CheckpointId& id) override { return fenced().commit(id); }
  std::optional<std::string> find_damage(const CheckpointRecord& checkpoint) override {
    return store_->find_damage(checkpoint);
  }
  void remove(const CheckpointId& id) override { fenced().remove(id); }
  void set_aside(const CheckpointId& id) override { fenced().set_aside(id); }
  std::vector<CheckpointId> list() override { return store_->list(); }

 private:
  CheckpointStore& fenced() {
    if (fence_) fence_();
    return *store_;
  }

  std::unique_ptr<CheckpointStore> store_;
  std::function<void()> fence_;
};

}  // namespace perdure
