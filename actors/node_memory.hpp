#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <perdure/schema/link.hpp>
#include <utility>
#include <vector>

#include "actors/context.hpp"
#include "actors/held_process.hpp"
#include "messages/keys.hpp"
#include "policy/head_watch.hpp"

namespace perdure {

/// Holds what the launcher says until a worker takes it. A worker's mailbox would be lost with the worker.
class ProcessInbox {
 public:
  void push(ProcessEvent event) {
    std::unique_lock lock(mutex_);
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;
    const auto wake = wake_;
    lock.unlock();
    if (wake) wake();
  }

  std::vector<ProcessEvent> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(events_, {});
  }

  /// `wake` is called when the inbox ceases to be empty.
  void attend(std::function<void()> wake) {
    const std::scoped_lock lock(mutex_);
    wake_ = std::move(wake);
  }

 private:
  std::mutex mutex_;
  std::vector<ProcessEvent> events_;
  std::function<void()> wake_;
};

/// The part of a worker's state that describes live processes, and so has to outlive the worker as they do.
/// The node's supervisor keeps it, and only the current worker touches it.
struct NodeMemory {
  ProcessInbox inbox;
  std::map<AttemptKey, HeldProcess> processes;
  /// By trial and rank, so that a late repeat of an old `Launch` starts nothing.
  std::map<std::pair<TrialId, std::uint32_t>, std::uint32_t> newest_attempt;

  // An agent's.
  std::uint64_t incarnation = 0;
  std::optional<HeadWatch> head;
  /// The head has given up on this incarnation, and knows that one.
  std::optional<std::uint64_t> disowned_up_to;
  std::optional<NodeEnd::Reason> end;
};

}  // namespace perdure
