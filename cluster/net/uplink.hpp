#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <perdure/schema/greeting.hpp>
#include <string>

#include "cluster/exchange.hpp"
#include "cluster/net/join_file.hpp"
#include "messages/seams.hpp"

namespace perdure::cluster {

/// Why an agent is not connected.
struct Disconnection {
  enum class Kind : std::uint8_t {
    unreachable,  ///< There is no join file, or nobody answers.
    lost,         ///< A connection that was welcomed has ended.
    refused,      ///< For its credentials or its version.
    turned_away,  ///< By its own head.
    replaced,     ///< The join file is now another run's.
    finished,     ///< Nobody answers, and the join file says that the run is over.
  };

  Kind kind = Kind::unreachable;
  /// A clause.
  std::string detail{};
};

struct UplinkOptions {
  /// Called at each try. It may block, and throw std::runtime_error.
  std::function<std::optional<JoinFile>()> read_join_file;
  /// The only run that it will join.
  std::string run_id;
  Greeting greeting;

  // These come from the uplink's threads, in order, and must not block.

  /// With the address that this machine has on the way to the head.
  std::function<void(const Welcome&, const std::string& own_host)> welcomed;
  /// After each try that fails, and each connection that ends.
  std::function<void(const Disconnection&)> disconnected;
  std::function<void()> bade_farewell;
};

/// An agent's connection to its head, which it makes again and again for as long as it lives. What is sent
/// meanwhile is dropped. Any thread may call it.
class Uplink final : public NodeLink {
 public:
  explicit Uplink(UplinkOptions options);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() override;

  /// On return, the receiver before is not in use. An empty one detaches.
  void attach_node(const std::string& node, std::function<void(ToNode)> receive) override;
  void send(ToHead message) override;

  /// An `Ask`.
  std::string ask(std::string question);

  /// Hangs up for good, which fails every question. Does not block.
  void close();

 private:
  // An agent has no head of its own.
  void attach_head(std::function<void(ToHead)> /*receive*/) override {}
  void send(const std::string& /*node*/, ToNode /*message*/) override {}

  class Line;
  std::unique_ptr<Line> line_;
};

}  // namespace perdure::cluster
