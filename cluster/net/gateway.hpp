#pragma once

#include <functional>
#include <memory>
#include <perdure/schema/greeting.hpp>
#include <perdure/schema/link.hpp>
#include <string>

#include "cluster/exchange.hpp"
#include "cluster/net/credentials.hpp"
#include "cluster/net/name_book.hpp"
#include "host/unique_fd.hpp"

namespace perdure::cluster {

/// The callbacks come from the gateway's threads, and only `serve` may block.
struct GatewayOptions {
  Credentials credentials;
  NameBook names;
  /// For every agent, but for its name.
  Welcome welcome;
  /// `node` is the sender's name, whatever it claims.
  std::function<void(ToHead)> receive;
  Serve serve;
  /// A whole sentence about someone who was not let in. Strangers decide how often it comes.
  std::function<void(const std::string&)> refused;
};

/// The head's end of its connections to agents. Any thread may call it.
class Gateway {
 public:
  /// Takes callers from the listening socket at once.
  Gateway(UniqueFd listener, GatewayOptions options);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  /// Agents take this as they would the head's death.
  ~Gateway();

  /// Does not block. Dropped unless the node is connected.
  void send(const std::string& node, const ToNode& message);

  /// Where other machines last reached this one, which may have networks that they do not see. Empty if none
  /// has, or if the node is connected from elsewhere or was given an address.
  std::string address_on_this_machine(const std::string& node);

  /// Tells agents, also those that come from now on, that the run is finished. Gives them a moment to hang
  /// up.
  void bid_farewell();

 private:
  class Switchboard;
  std::unique_ptr<Switchboard> switchboard_;
};

}  // namespace perdure::cluster
