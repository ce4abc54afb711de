#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <perdure/schema/head.hpp>

namespace perdure {

/// The user's orders, of which one at a time is being carried out.
class OrderQueue {
 public:
  enum class Holder : std::uint8_t { nobody, trial, journal };

  [[nodiscard]] bool empty() const { return orders_.empty(); }
  void add(const UserOrder& order) { orders_.push_back(order); }

  /// The first, unless someone has it.
  [[nodiscard]] std::optional<UserOrder> due() const {
    return empty() || holder_ != Holder::nobody ? std::nullopt : std::optional(orders_.front());
  }

  void hand_to(Holder holder) { holder_ = holder; }

  /// The trial's actor has left or been replaced, and will not answer.
  void recall_from(TrialId trial) {
    if (holder_ == Holder::trial && orders_.front().trial == trial) holder_ = Holder::nobody;
  }

  /// False for the answer to an order that has been settled before.
  bool settle(const OrderAnswer& answer) {
    if (empty() || orders_.front().number != answer.number) return false;
    orders_.pop_front();
    holder_ = Holder::nobody;
    return true;
  }

 private:
  std::deque<UserOrder> orders_;
  Holder holder_ = Holder::nobody;
};

}  // namespace perdure
