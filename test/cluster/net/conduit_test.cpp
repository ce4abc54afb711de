#include "cluster/net/conduit.hpp"

#include <boost/test/unit_test.hpp>
#include <map>

#include "cluster/net/frame_check.hpp"

namespace perdure::cluster {
namespace {

using namespace std::chrono_literals;

/// Two conduits in virtual time, joined by a link that queues without limit.
class ModelledLink {
 public:
  ModelledLink(double bytes_a_second, LinkClock::duration latency)
      : rate_(bytes_a_second), latency_(latency) {}

  void send(Parcel parcel) {
    ends_[0].push(std::move(parcel));
    flush(0);
  }

  /// Returns how long it took until a parcel on this topic came out at the far end.
  LinkClock::duration run_until(Topic topic) {
    const auto start = now_;
    while (true) {
      BOOST_REQUIRE(!travelling_.empty());
      auto next = travelling_.extract(travelling_.begin());
      auto& [to, piece] = next.mapped();
      now_ = next.key();
      const auto parcel = ends_.at(to).receive(std::move(piece), now_);
      flush(to);
      if (parcel && parcel->topic == topic) return now_ - start;
    }
  }

 private:
  void flush(std::size_t from) {
    for (auto& piece : ends_.at(from).due(now_)) {
      const std::chrono::duration<double> sending(static_cast<double>(piece.bytes.size()) / rate_);
      auto& free_at = free_at_.at(from);
      free_at = std::max(free_at, now_) + std::chrono::duration_cast<LinkClock::duration>(sending);
      travelling_.emplace(free_at + latency_, std::pair(1 - from, std::move(piece)));
    }
  }

  double rate_;
  LinkClock::duration latency_;
  LinkClock::time_point now_;
  std::array<Conduit, 2> ends_;
  std::array<LinkClock::time_point, 2> free_at_{};
  std::multimap<LinkClock::time_point, std::pair<std::size_t, Piece>> travelling_;
};

std::string header_claiming(std::string_view size) {
  return std::string(FrameCheck::header_bytes, '\0').replace(4, 4, size);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(conduit)

BOOST_AUTO_TEST_CASE(transfers_fill_the_link_and_hold_up_no_heartbeat) {
  struct Row {
    const char* why;
    double bytes_a_second;
    LinkClock::duration latency;
  };
  const std::vector<Row> rows{
      {"1 Mbit/s", 125e3, 20ms}, {"100 Mbit/s, far away", 12.5e6, 40ms}, {"10 Gbit/s", 1.25e9, 100us}};
  for (const auto& row : rows) {
    ModelledLink link(row.bytes_a_second, row.latency);
    for (int question = 0; question < 12; ++question) link.send({Topic::exchange, std::string(1 << 20, 'x')});
    for (int question = 0; question < 4; ++question) link.run_until(Topic::exchange);
    const auto four_more = link.run_until(Topic::exchange) + link.run_until(Topic::exchange) +
                           link.run_until(Topic::exchange) + link.run_until(Topic::exchange);
    BOOST_TEST(std::chrono::duration<double>(four_more).count() < 1.5 * (4 << 20) / row.bytes_a_second,
               row.why);
    link.send({Topic::message, "heartbeat"});
    BOOST_TEST((link.run_until(Topic::message) < 1s), row.why);
  }
}

BOOST_AUTO_TEST_CASE(what_waits_for_a_frozen_peer_is_bounded) {
  Conduit sender;
  Conduit thawed;
  std::vector<Piece> pieces;
  for (std::size_t number = 0; number < 1000; ++number) {
    sender.push({Topic::message, std::string(number % 2 == 0 ? piece_bytes : piece_bytes + number, 'x')});
    std::ranges::move(sender.due({}), std::back_inserter(pieces));
  }
  std::size_t kept = 0;
  for (; !pieces.empty(); pieces = sender.due({})) {
    for (auto& piece : pieces) kept += thawed.receive(std::move(piece), {}).value_or(Parcel{}).bytes.size();
    for (auto& receipt : thawed.due({})) sender.receive(std::move(receipt), {});
  }
  BOOST_TEST(kept > Conduit::most_queued);
  BOOST_TEST(kept < 2 * (Conduit::most_queued + Conduit::widest_window) + 8 * piece_bytes);
}

BOOST_AUTO_TEST_CASE(a_receipt_for_what_was_never_sent_is_refused) {
  BOOST_CHECK_THROW(Conduit().receive({.received = 1}, {}), std::runtime_error);
  BOOST_CHECK_THROW(Conduit().receive({.lane = 4}, {}), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(a_message_that_never_ends_is_refused_past_its_limit) {
  const Piece mebibyte_more{.lane = 2, .bytes = std::string(std::size_t{1} << 20, 'x')};
  Conduit conduit;
  for (int sent = 0; sent <= 64; ++sent) BOOST_TEST(!conduit.receive(mebibyte_more, {}));
  BOOST_CHECK_THROW(conduit.receive(mebibyte_more, {}), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(a_header_that_claims_too_much_is_caught_however_it_is_split) {
  using namespace std::string_view_literals;
  const auto good = header_claiming("\0\0\1\0"sv) + std::string(256, '\xff') + header_claiming("\0\0\0\0"sv);
  const auto stream = good + header_claiming("\x7f\0\0\0"sv);
  for (std::size_t cut = 0; cut < stream.size(); ++cut) {
    FrameCheck check;
    BOOST_TEST(check.admits(stream.substr(0, cut)));
    BOOST_TEST(!check.admits(stream.substr(cut)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::cluster
