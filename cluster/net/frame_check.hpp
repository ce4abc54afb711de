#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "cluster/net/link_terms.hpp"

namespace perdure::cluster {

/// Follows a stream of CAF's frames, because CAF would allocate whatever size a header claims.
class FrameCheck {
 public:
  static constexpr std::size_t header_bytes = 32;

  /// False if these next bytes complete a header that claims more than a piece needs.
  bool admits(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto count =
          std::min(bytes.size(), payload_left_ > 0 ? payload_left_ : header_bytes - header_.size());
      if (payload_left_ > 0) {
        payload_left_ -= count;
      } else {
        header_ += bytes.substr(0, count);
      }
      bytes.remove_prefix(count);
      if (header_.size() < header_bytes) continue;
      // The size is the second 32-bit field, in network order.
      for (const char byte : header_.substr(4, 4))
        payload_left_ = payload_left_ << 8 | static_cast<unsigned char>(byte);
      header_.clear();
      if (payload_left_ > 2 * piece_bytes) return false;
    }
    return true;
  }

 private:
  std::string header_;
  std::size_t payload_left_ = 0;
};

}  // namespace perdure::cluster
