#include "cluster/net/gateway.hpp"

#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "cluster/net/basp.hpp"
#include "cluster/net/doorway.hpp"
#include "host/thread_pool.hpp"
#include "messages/codec.hpp"

namespace perdure::cluster {
namespace {

constexpr auto farewell_patience = std::chrono::seconds(2);

/// Has a thread to itself, so that no transfer keeps an agent from joining.
constexpr auto greeting_lane = Executor::journal_lane;

Parcel parcel_of(const Admission& admission) {
  return {Topic::admission, encode(admission)};
}

}  // namespace

class Gateway::Switchboard {
 public:
  Switchboard(UniqueFd listener, GatewayOptions options) : options_(std::move(options)) {
    doorway_.emplace(std::move(listener), options_.credentials,
                     DoorwayEvents{.opened = [this](ConnectionId id, const UniqueFd& plain,
                                                    const ConnectionEnds& ends) { open(id, plain, ends); },
                                   .closed = [this](ConnectionId id) { close(id); },
                                   .refused = options_.refused});
  }
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;

  ~Switchboard() {
    doorway_.reset();
    const std::scoped_lock lock(mutex_);
    routes_.clear();
    lines_.clear();
  }

  void send(const std::string& node, const ToNode& message) {
    Parcel parcel{Topic::message, encode(message)};
    const std::scoped_lock lock(mutex_);
    if (const auto route = routes_.find(node); route != routes_.end())
      lines_.at(route->second).courier->send(std::move(parcel));
  }

  void bid_farewell() {
    std::unique_lock lock(mutex_);
    is_finished_ = true;
    for (const auto& [id, line] : lines_) line.courier->send(parcel_of({Farewell{}}));
    // Longer while logs are still coming in.
    Executor::Lane asked = 0;
    do {
      asked = questions_;
    } while (!line_closed_.wait_for(lock, farewell_patience, [this] { return lines_.empty(); }) &&
             asked != questions_);
  }

  std::string address_on_this_machine(const std::string& node) {
    const std::scoped_lock lock(mutex_);
    const auto route = routes_.find(node);
    return route == routes_.end() || lines_.at(route->second).shares_our_address ? reached_at_ : "";
  }

 private:
  struct Line {
    std::unique_ptr<Courier> courier;
    ConnectionEnds ends;
    // These are set when it is welcomed.
    bool shares_our_address = false;
    std::string node{};
    std::string process{};
  };

  void open(ConnectionId id, const UniqueFd& plain, const ConnectionEnds& ends) {
    const std::scoped_lock lock(mutex_);
    lines_.emplace(
        id, Line{basp_.answer(plain, [this, id](Parcel parcel) { hear(id, std::move(parcel)); }), ends});
  }

  void close(ConnectionId id) {
    const std::scoped_lock lock(mutex_);
    if (const auto line = lines_.extract(id)) routes_.erase(line.mapped().node);
    line_closed_.notify_all();
  }

  /// Empty if the line is closed, or not yet welcomed.
  std::string node_on(ConnectionId id) {
    const std::scoped_lock lock(mutex_);
    const auto line = lines_.find(id);
    return line == lines_.end() ? "" : line->second.node;
  }

  void reply(ConnectionId id, Parcel parcel) {
    const std::scoped_lock lock(mutex_);
    if (const auto line = lines_.find(id); line != lines_.end())
      line->second.courier->send(std::move(parcel));
  }

  /// Drops the job unless the line is open, which none is by the time that the pool goes.
  void work_for(ConnectionId id, Executor::Lane lane, std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (lines_.contains(id)) pool_->post(lane, std::move(job));
  }

  void hear(ConnectionId id, Parcel parcel) {
    try {
      switch (parcel.topic) {
        case Topic::admission:
          return work_for(id, greeting_lane,
                          [this, id, greeting = decode<Greeting>(parcel.bytes)] { greet(id, greeting); });
        case Topic::message:
          return deliver(id, decode<ToHead>(parcel.bytes));
        case Topic::exchange:
          return work_for(id, ++questions_,
                          [this, id, question = std::move(parcel)] { answer(id, question); });
      }
    } catch (const DecodeError& error) {
      options_.refused(fmt::format("Ignored a message from an agent: {}.", error.what()));
    }
  }

  void deliver(ConnectionId id, ToHead message) {
    message.node = node_on(id);
    if (message.node.empty()) return;
    if (auto* heartbeat = std::get_if<Heartbeat>(&message.body)) heartbeat->node.name = message.node;
    options_.receive(std::move(message));
  }

  void answer(ConnectionId id, const Parcel& question) {
    const auto node = node_on(id);
    if (!node.empty()) reply(id, {Topic::exchange, options_.serve(node, question.bytes), question.tag});
  }

  void greet(ConnectionId id, const Greeting& greeting) {
    try {
      seat(id, options_.names.name_for(greeting.identity, greeting.wished_name), greeting);
    } catch (const std::runtime_error& error) {
      options_.refused(fmt::format("Turned an agent away: {}.", error.what()));
      reply(id, parcel_of({TurnedAway{error.what()}}));
    }
  }

  /// Throws std::runtime_error if the node is taken.
  void seat(ConnectionId id, const std::string& node, const Greeting& greeting) {
    const std::scoped_lock lock(mutex_);
    const auto found = lines_.find(id);
    if (found == lines_.end() || !found->second.node.empty()) return;
    auto& line = found->second;
    if (is_finished_) return line.courier->send(parcel_of({Farewell{}}));
    if (const auto route = routes_.find(node); route != routes_.end()) {
      // The first keeps its place while it lives, or two would push each other out for ever.
      if (lines_.at(route->second).process != greeting.process) {
        throw std::runtime_error(fmt::format(
            "node {} is connected already, from the same host name, machine id and work directory", node));
      }
      if (route->second > id) return;
      lines_.erase(route->second);
    }
    routes_[node] = id;
    line.node = node;
    line.process = greeting.process;
    line.shares_our_address = line.ends.are_on_one_machine() && !greeting.chose_address;
    if (!line.ends.are_on_one_machine()) reached_at_ = line.ends.head;
    auto welcome = options_.welcome;
    welcome.node = node;
    line.courier->send(parcel_of({welcome}));
  }

  GatewayOptions options_;
  std::atomic<Executor::Lane> questions_ = 0;

  std::mutex mutex_;
  std::condition_variable line_closed_;
  std::map<ConnectionId, Line> lines_;
  std::map<std::string, ConnectionId> routes_;  // By node.
  std::string reached_at_;
  bool is_finished_ = false;

  // Last, since their threads use the rest.
  BaspNode basp_;
  std::unique_ptr<Executor> pool_ = make_thread_pool();
  std::optional<Doorway> doorway_;
};

Gateway::Gateway(UniqueFd listener, GatewayOptions options)
    : switchboard_(std::make_unique<Switchboard>(std::move(listener), std::move(options))) {}

Gateway::~Gateway() = default;

void Gateway::send(const std::string& node, const ToNode& message) {
  switchboard_->send(node, message);
}

std::string Gateway::address_on_this_machine(const std::string& node) {
  return switchboard_->address_on_this_machine(node);
}

void Gateway::bid_farewell() {
  switchboard_->bid_farewell();
}

}  // namespace perdure::cluster
