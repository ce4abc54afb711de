#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "cluster/net/tunnel.hpp"

namespace perdure::cluster {

/// Never used twice, and higher for a later connection.
using ConnectionId = std::uint64_t;

/// The numeric addresses of a connection's two ends.
struct ConnectionEnds {
  std::string caller;
  std::string head;

  [[nodiscard]] bool are_on_one_machine() const { return caller == head || caller.starts_with("127."); }
};

/// Called on the doorway's thread. They must not block.
struct DoorwayEvents {
  std::function<void(ConnectionId, const UniqueFd& plain, const ConnectionEnds&)> opened;
  std::function<void(ConnectionId)> closed;
  /// A whole sentence about someone who was not let in.
  std::function<void(const std::string&)> refused;
};

/// The head's port, and a thread that runs a tunnel for each caller.
class Doorway {
 public:
  Doorway(UniqueFd listener, const Credentials& credentials, DoorwayEvents events);
  Doorway(const Doorway&) = delete;
  Doorway& operator=(const Doorway&) = delete;
  /// Closes every connection, without an event.
  ~Doorway();

 private:
  struct Caller {
    ConnectionEnds ends;
    std::unique_ptr<Tunnel> tunnel;
  };

  void run();
  void accept_callers();
  void make_room_for_a_stranger();
  void attend(ConnectionId id);
  void attend_to_the_overdue();
  void dismiss(ConnectionId id);

  TlsContext tls_;
  DoorwayEvents events_;
  UniqueFd listener_;
  host::Poller poller_;
  std::map<ConnectionId, Caller> callers_;
  std::set<ConnectionId> strangers_;  // Those that have yet to prove themselves.
  std::size_t most_strangers_;
  ConnectionId last_id_ = 0;
  bool is_accepting_ = true;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace perdure::cluster
