#include "cli/steer/order_desk.hpp"

#include "messages/seams.hpp"

namespace perdure {
namespace {

constexpr std::chrono::milliseconds desk_interval{200};

}  // namespace

OrderDesk::OrderDesk(std::filesystem::path folder, Steer steer)
    : mailbox_(std::move(folder)), steer_(std::move(steer)) {
  rounds_.emplace(desk_interval, [this] {
    send_answers(false);
    try {
      take_orders();
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): the sender hears that nobody took it.
    }
  });
}

OrderDesk::~OrderDesk() {
  rounds_.reset();
  send_answers(true);
  mailbox_.close();
}

void OrderDesk::take_orders() {
  if (!is_open_) mailbox_.open();
  is_open_ = true;
  for (const auto& [name, orders] : mailbox_.take_letters()) {
    const auto errand = errands_.emplace_back(std::make_shared<Errand>());
    errand->letter = name;
    errand->orders = orders.size();
    for (const auto& order : orders) {
      steer_(order, [errand](const OrderAnswer& answer) {
        const std::scoped_lock lock(errand->mutex);
        errand->answers.push_back(answer);
      });
    }
  }
}

void OrderDesk::send_answers(bool session_is_over) {
  errands_.remove_if([&](const std::shared_ptr<Errand>& errand) {
    std::unique_lock lock(errand->mutex);
    if (errand->answers.size() < errand->orders && !session_is_over) return false;
    auto answers = errand->answers;
    lock.unlock();
    if (answers.size() < errand->orders)
      answers.push_back({.detail = "the run ended before it had answered in full; see `perdure status`"});
    try {
      mailbox_.answer(errand->letter, answers);
    } catch (const StorageError&) {
      return false;
    }
    return true;
  });
}

}  // namespace perdure
