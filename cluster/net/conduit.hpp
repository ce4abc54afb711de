#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cluster/net/link_terms.hpp"

namespace perdure::cluster {

enum class Topic : std::uint8_t {
  admission,  ///< A `Greeting` or an `Admission`.
  message,    ///< A `ToHead` or a `ToNode`.
  exchange,   ///< A question, or its answer.
};

/// What the ends of a connection hand each other, of any size.
struct Parcel {
  Topic topic = Topic::message;
  std::string bytes{};
  /// Matches an answer with its question.
  std::uint64_t tag = 0;

  bool operator==(const Parcel&) const = default;
};

/// What crosses as one of CAF's messages. With no bytes and not `last`, it is only a receipt.
struct Piece {
  std::uint32_t lane = 0;
  std::uint64_t tag = 0;
  bool last = false;
  /// How much its sender has received so far.
  std::uint64_t received = 0;
  std::string bytes{};
};

/// One end's decisions on what to send when. CAF and the kernel queue without limit or priority, so this
/// gives them only as much of the long parcels as the link clears in a moment, and lets short ones pass
/// those.
class Conduit {
 public:
  /// Beyond this many queued bytes in its lane, a message is dropped. Its sender repeats it.
  static constexpr std::size_t most_queued = std::size_t{4} << 20;
  static constexpr std::size_t widest_window = std::size_t{2} << 20;

  void push(Parcel parcel);

  /// Returns the parcel that the piece completes. Throws std::runtime_error if the piece breaks the rules.
  std::optional<Parcel> receive(Piece piece, LinkClock::time_point now);

  /// Makes sure that the next `due` is not empty.
  void pulse() { owes_receipt_ = true; }

  /// What is to be sent now.
  std::vector<Piece> due(LinkClock::time_point now);

 private:
  struct Lane {
    std::deque<Parcel> queue;
    std::size_t queued_bytes = 0;
    std::size_t sent_of_first = 0;
    std::string arriving;
  };

  struct Flight {
    std::uint64_t sent_by_its_end;
    LinkClock::time_point left_at;
  };

  Piece cut(std::uint32_t index);
  void take_receipt(std::uint64_t received, LinkClock::time_point now);
  [[nodiscard]] std::uint64_t in_flight() const { return sent_ - confirmed_; }

  std::array<Lane, 4> lanes_;
  std::uint64_t sent_ = 0;
  std::uint64_t confirmed_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t receipted_ = 0;
  bool owes_receipt_ = false;
  bool exchange_is_next_ = false;
  std::size_t window_ = 2 * piece_bytes;
  std::deque<Flight> flights_;  // Of the pieces that the window governs.
  LinkClock::duration quickest_trip_ = LinkClock::duration::max();
};

}  // namespace perdure::cluster
