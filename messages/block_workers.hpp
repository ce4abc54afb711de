#pragma once

#include <deque>
#include <functional>
#include <future>
#include <utility>
#include <vector>

namespace perdure {

/// Works through a long series of items, a block at a time on a few threads, and hands the results on in
/// order on the caller's. A short series starts no thread.
template <class Item, class Result>
class BlockWorkers {
 public:
  using Block = std::vector<Item>;

  BlockWorkers(std::function<Result(const Block&)> work, std::function<void(Result)> take)
      : work_(std::move(work)), take_(std::move(take)) {}

  /// This and `finish` throw whatever the work has.
  void add(Item item) {
    block_.push_back(std::move(item));
    if (block_.size() < block_size) return;
    if (under_way_.size() == most_under_way) take_oldest();
    // Deferred is for when no thread can be had.
    under_way_.push_back(
        std::async(std::launch::async | std::launch::deferred, work_, std::exchange(block_, {})));
  }

  void finish() {
    while (!under_way_.empty()) take_oldest();
    take_(work_(block_));
  }

 private:
  static constexpr std::size_t block_size = 2048;
  static constexpr std::size_t most_under_way = 4;

  void take_oldest() {
    auto oldest = std::move(under_way_.front());
    under_way_.pop_front();
    take_(oldest.get());
  }

  std::function<Result(const Block&)> work_;
  std::function<void(Result)> take_;
  Block block_;
  std::deque<std::future<Result>> under_way_;
};

}  // namespace perdure
