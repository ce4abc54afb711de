#include "cluster/net/basp.hpp"

#include <fcntl.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/scribe.hpp>
#include <system_error>

#include "cluster/net/frame_check.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::cluster::Parcel)

namespace perdure::cluster {
namespace {

static_assert(FrameCheck::header_bytes == caf::io::basp::header_size);

/// CAF files a published actor under a port, and reads that only while it writes the handshake.
constexpr std::uint16_t nominal_port = 1;

/// Pieces cross as CAF's built-in types, so that the ends need not agree on a list of others.
class CourierActor final : public caf::event_based_actor {
 public:
  CourierActor(caf::actor_config& config, Courier::Receiver receive)
      : event_based_actor(config), receive_(std::move(receive)) {}

  [[nodiscard]] const char* name() const override { return "courier"; }

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    delayed_send(this, pulse_interval, caf::tick_atom::value);
    return {
        [this](Parcel& parcel) {
          conduit_.push(std::move(parcel));
          send_what_is_due();
        },
        [this](std::uint32_t lane, std::uint64_t tag, bool last, std::uint64_t received, std::string& bytes) {
          take({lane, tag, last, received, std::move(bytes)});
        },
        [this](caf::tick_atom) {
          conduit_.pulse();
          send_what_is_due();
          delayed_send(this, pulse_interval, caf::tick_atom::value);
        },
        [this](caf::connect_atom, const caf::actor& broker, const caf::io::scribe_ptr& scribe) {
          request(broker, caf::infinite, caf::connect_atom::value, scribe, nominal_port)
              .then([this](const caf::node_id&, const caf::strong_actor_ptr& published,
                           const std::set<std::string>&) {
                peer_ = caf::actor_cast<caf::actor>(published);
                send_what_is_due();
              });
        },
    };
  }

  void on_exit() override { peer_ = nullptr; }

 private:
  void take(Piece piece) {
    if (!peer_) peer_ = caf::actor_cast<caf::actor>(current_sender());
    auto parcel = conduit_.receive(std::move(piece), LinkClock::now());
    send_what_is_due();
    if (parcel) receive_(std::move(*parcel));
  }

  void send_what_is_due() {
    if (!peer_) return;
    for (auto& piece : conduit_.due(LinkClock::now()))
      send(peer_, piece.lane, piece.tag, piece.last, piece.received, std::move(piece.bytes));
  }

  Courier::Receiver receive_;
  Conduit conduit_;
  caf::actor peer_;
};

class CourierHandle final : public Courier {
 public:
  explicit CourierHandle(caf::actor actor) : actor_(std::move(actor)) {}
  CourierHandle(const CourierHandle&) = delete;
  CourierHandle& operator=(const CourierHandle&) = delete;
  ~CourierHandle() override { caf::anon_send_exit(actor_, caf::exit_reason::kill); }

  void send(Parcel parcel) override { caf::anon_send(actor_, std::move(parcel)); }

 private:
  caf::actor actor_;
};

struct BaspConfig : caf::actor_system_config {
  BaspConfig() {
    load<caf::io::middleman>();
    // The default policy, work stealing, polls.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 1);
    // CAF knows a connection by its descriptor. With workers, it could hear of one's end after the next has
    // been given the same number.
    set("middleman.workers", 0);
    // Its heartbeat and connection timeout stay off, as they also end healthy connections. Tunnels see to
    // that.
  }
};

}  // namespace

struct BaspNode::System {
  BaspConfig config;
  caf::actor_system actors{config};
  caf::actor broker = actors.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP"));

  caf::io::scribe_ptr scribe_for(const UniqueFd& socket) {
    const int its_own = ::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0);
    if (its_own < 0) throw std::system_error(errno, std::generic_category());
    return actors.middleman().backend().new_scribe(its_own);
  }
};

BaspNode::BaspNode() : system_(std::make_unique<System>()) {}

BaspNode::~BaspNode() = default;

std::unique_ptr<Courier> BaspNode::answer(const UniqueFd& socket, Courier::Receiver receive) {
  auto scribe = system_->scribe_for(socket);
  auto actor = system_->actors.spawn<CourierActor>(std::move(receive));
  caf::anon_send(system_->broker, caf::publish_atom::value, std::move(scribe), nominal_port,
                 caf::actor_cast<caf::strong_actor_ptr>(actor), std::set<std::string>());
  return std::make_unique<CourierHandle>(std::move(actor));
}

std::unique_ptr<Courier> BaspNode::call(const UniqueFd& socket, Courier::Receiver receive) {
  auto scribe = system_->scribe_for(socket);
  auto actor = system_->actors.spawn<CourierActor>(std::move(receive));
  caf::anon_send(actor, caf::connect_atom::value, system_->broker, std::move(scribe));
  return std::make_unique<CourierHandle>(std::move(actor));
}

}  // namespace perdure::cluster
