#include "cluster/net/doorway.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "cluster/net/address.hpp"
#include "host/quiet_thread.hpp"

namespace perdure::cluster {
namespace {

constexpr ConnectionId listener_token = 0;
constexpr auto overdue_check_interval = std::chrono::milliseconds(500);

/// Few, so that under a flood each caller is heard before enough come after it to push it out.
constexpr int most_accepts_a_turn = 4;

/// Strangers must not take the descriptors that the journal needs.
std::size_t room_for_strangers() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<std::size_t>(descriptors.rlim_cur / 8, 8, 512);
}

}  // namespace

Doorway::Doorway(UniqueFd listener, const Credentials& credentials, DoorwayEvents events)
    : tls_(credentials, LinkEnd::head),
      events_(std::move(events)),
      listener_(std::move(listener)),
      most_strangers_(room_for_strangers()),
      thread_(host::start_quiet_thread([this] { run(); })) {}

Doorway::~Doorway() {
  closing_ = true;
  poller_.wake();
  thread_.join();
}

void Doorway::run() {
  auto next_check = LinkClock::now();
  while (!closing_) {
    poller_.watch(listener_.get(), {.read = is_accepting_}, listener_token);
    const bool has_deadlines = !callers_.empty() || !is_accepting_;
    for (const auto token :
         poller_.wait(has_deadlines ? std::optional(overdue_check_interval) : std::nullopt)) {
      if (token == listener_token) {
        accept_callers();
      } else {
        attend(token);
      }
    }
    if (LinkClock::now() < next_check) continue;
    next_check = LinkClock::now() + overdue_check_interval;
    attend_to_the_overdue();
    is_accepting_ = true;
  }
}

void Doorway::accept_callers() {
  for (int turn = 0; turn < most_accepts_a_turn; ++turn) {
    SocketAddress from;
    UniqueFd socket(::accept4(listener_.get(), from.get(), &from.size, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) {
      const int error = errno;
      if (error == EAGAIN || error == ECONNABORTED) return;
      // The caller stays in the queue, so to go on watching would be to spin.
      is_accepting_ = false;
      events_.refused(fmt::format("Cannot take a connection: {}.{}", std::generic_category().message(error),
                                  error == EMFILE ? " Raise `ulimit -n`." : ""));
      return;
    }
    if (strangers_.size() >= most_strangers_) make_room_for_a_stranger();
    const auto id = ++last_id_;
    ConnectionEnds ends{from.numeric().host, local_address_of(socket.get()).numeric().host};
    callers_.emplace(id,
                     Caller{std::move(ends), std::make_unique<Tunnel>(tls_, std::move(socket), poller_, id)});
    strangers_.insert(id);
    attend(id);
  }
}

void Doorway::make_room_for_a_stranger() {
  // An agent says hello at once and is done a round trip later, so the old and silent go first.
  const auto newer_half = std::next(strangers_.begin(), std::ssize(strangers_) / 2);
  const auto silent = std::find_if(strangers_.begin(), newer_half,
                                   [&](ConnectionId id) { return !callers_.at(id).tunnel->has_begun(); });
  dismiss(silent == newer_half ? *strangers_.begin() : *silent);
}

void Doorway::attend(ConnectionId id) {
  const auto found = callers_.find(id);
  if (found == callers_.end()) return;
  const auto& caller = found->second;
  try {
    if (const auto plain = caller.tunnel->advance()) {
      strangers_.erase(id);
      events_.opened(id, plain, caller.ends);
    }
    return;
  } catch (const PeerRefused& refusal) {
    events_.refused(fmt::format("Refused a connection from {}: {}.", caller.ends.caller, refusal.what()));
  } catch (const std::system_error& error) {
    events_.refused(fmt::format("Cannot take a connection from {}: {}.", caller.ends.caller, error.what()));
  } catch (const std::runtime_error&) {
    // It left or fell silent. If it was a node, the actors say when that matters.
  }
  dismiss(id);
}

void Doorway::attend_to_the_overdue() {
  const auto now = LinkClock::now();
  std::vector<ConnectionId> overdue;
  for (const auto& [id, caller] : callers_) {
    if (caller.tunnel->deadline() <= now) overdue.push_back(id);
  }
  for (const auto id : overdue) attend(id);
}

void Doorway::dismiss(ConnectionId id) {
  callers_.erase(id);
  if (strangers_.erase(id) == 0) events_.closed(id);
}

}  // namespace perdure::cluster
