#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "cli/steer/mailbox.hpp"
#include "host/repeater.hpp"

namespace perdure {

/// Passes the orders in a run's mailbox to its session, and the answers back, on a thread of its own.
class OrderDesk {
 public:
  using Steer = std::function<void(UserOrder, std::function<void(const OrderAnswer&)>)>;

  OrderDesk(std::filesystem::path folder, Steer steer);
  OrderDesk(const OrderDesk&) = delete;
  OrderDesk& operator=(const OrderDesk&) = delete;
  ~OrderDesk();

 private:
  struct Errand {
    std::string letter;
    std::size_t orders = 0;
    std::mutex mutex;
    std::vector<OrderAnswer> answers;
  };

  void take_orders();
  void send_answers(bool session_is_over);

  Mailbox mailbox_;
  Steer steer_;
  bool is_open_ = false;
  std::list<std::shared_ptr<Errand>> errands_;
  std::optional<host::Repeater> rounds_;
};

}  // namespace perdure
