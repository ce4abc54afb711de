#include "cluster/net/conduit.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace perdure::cluster {
namespace {

// The window governs the last two.
constexpr std::uint32_t admission_lane = 0;
constexpr std::uint32_t short_lane = 1;
constexpr std::uint32_t long_lane = 2;
constexpr std::uint32_t exchange_lane = 3;
constexpr std::array topic_of_lane{Topic::admission, Topic::message, Topic::message, Topic::exchange};

/// Four times the longest line that a trial may send.
constexpr std::size_t longest_parcel = std::size_t{64} << 20;

/// How long pieces may stand in the network's queues, and so how long a heartbeat may stand behind them.
constexpr auto tolerable_queueing = std::chrono::milliseconds(200);

std::uint32_t lane_for(const Parcel& parcel) {
  if (parcel.topic == Topic::admission) return admission_lane;
  if (parcel.topic == Topic::exchange) return exchange_lane;
  return parcel.bytes.size() <= piece_bytes ? short_lane : long_lane;
}

}  // namespace

void Conduit::push(Parcel parcel) {
  const auto index = lane_for(parcel);
  auto& lane = lanes_[index];
  if (parcel.topic == Topic::message && lane.queued_bytes > most_queued) return;
  // A long message is repeated while it is still on its way.
  if (index == long_lane && std::ranges::find(lane.queue, parcel) != lane.queue.end()) return;
  lane.queued_bytes += parcel.bytes.size();
  lane.queue.push_back(std::move(parcel));
}

std::optional<Parcel> Conduit::receive(Piece piece, LinkClock::time_point now) {
  if (piece.lane >= lanes_.size() || piece.received > sent_ || piece.received < confirmed_ ||
      lanes_[piece.lane].arriving.size() > longest_parcel) {
    throw std::runtime_error("the other end broke the link's rules");
  }
  take_receipt(piece.received, now);
  received_ += piece.bytes.size();
  if (piece.lane >= long_lane || received_ - receipted_ >= piece_bytes) owes_receipt_ = true;

  auto& arriving = lanes_[piece.lane].arriving;
  if (arriving.empty()) {
    arriving = std::move(piece.bytes);
  } else {
    arriving += piece.bytes;
  }
  if (!piece.last) return std::nullopt;
  return Parcel{topic_of_lane[piece.lane], std::exchange(arriving, {}), piece.tag};
}

std::vector<Piece> Conduit::due(LinkClock::time_point now) {
  std::vector<Piece> pieces;
  const auto waits = [&](std::uint32_t index) { return !lanes_[index].queue.empty(); };
  while (waits(admission_lane)) pieces.push_back(cut(admission_lane));
  while (waits(short_lane) && in_flight() < 2 * widest_window) pieces.push_back(cut(short_lane));
  // With none of their own in flight, they might wait for a receipt that short messages have not earned yet.
  while ((waits(long_lane) || waits(exchange_lane)) && (in_flight() < window_ || flights_.empty())) {
    exchange_is_next_ = waits(exchange_lane) && (!exchange_is_next_ || !waits(long_lane));
    pieces.push_back(cut(exchange_is_next_ ? exchange_lane : long_lane));
    flights_.push_back({sent_, now});
  }
  if (std::exchange(owes_receipt_, false) && pieces.empty()) pieces.push_back({.received = received_});
  if (!pieces.empty()) receipted_ = received_;
  return pieces;
}

Piece Conduit::cut(std::uint32_t index) {
  auto& lane = lanes_[index];
  const auto& parcel = lane.queue.front();
  Piece piece{.lane = index,
              .tag = parcel.tag,
              .last = lane.sent_of_first + piece_bytes >= parcel.bytes.size(),
              .received = received_,
              .bytes = parcel.bytes.substr(lane.sent_of_first, piece_bytes)};
  sent_ += piece.bytes.size();
  lane.sent_of_first += piece.bytes.size();
  if (piece.last) {
    lane.queued_bytes -= std::exchange(lane.sent_of_first, 0);
    lane.queue.pop_front();
  }
  return piece;
}

void Conduit::take_receipt(std::uint64_t received, LinkClock::time_point now) {
  // A window that is hardly used says nothing about the link.
  const bool was_tried = 2 * in_flight() >= window_;
  confirmed_ = received;
  for (; !flights_.empty() && flights_.front().sent_by_its_end <= received; flights_.pop_front()) {
    const auto trip = now - flights_.front().left_at;
    quickest_trip_ = std::min(quickest_trip_, trip);
    if (trip - quickest_trip_ > tolerable_queueing) {
      window_ = std::max(window_ - piece_bytes, piece_bytes);
    } else if (was_tried) {
      window_ = std::min(window_ + piece_bytes, widest_window);
    }
  }
}

}  // namespace perdure::cluster
