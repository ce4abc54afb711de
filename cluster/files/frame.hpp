#pragma once

#include <perdure/schema/transfer.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

// A question or an answer as it travels: a checksum of the rest, the header's length, the header, and bytes.
namespace perdure::cluster {

template <class Header>
struct FileFrame {
  Header header;
  std::string bytes{};
};

/// Thrown on the head to refuse a question, and again on the agent that hears of it.
class TransferRefused : public std::runtime_error {
 public:
  TransferRefused(FileObstacle obstacle, const std::string& detail)
      : std::runtime_error(detail), obstacle_(obstacle) {}

  [[nodiscard]] FileObstacle obstacle() const { return obstacle_; }

 private:
  FileObstacle obstacle_;
};

/// `Header` is FileQuestion or FileAnswer.
template <class Header>
std::string pack_frame(const FileFrame<Header>& frame);

/// Throws TransferRefused if it is not as it was packed.
template <class Header>
FileFrame<Header> unpack_frame(std::string_view packed);

/// Splits off the next piece of a frame's bytes. Throws TransferRefused if there are too few.
std::string_view take_bytes(std::string_view& bytes, std::uint64_t length);

}  // namespace perdure::cluster
