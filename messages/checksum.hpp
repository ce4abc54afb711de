#pragma once

#include <bit>
#include <boost/crc.hpp>
#include <cstdint>
#include <string_view>

namespace perdure {

/// CRC-32C, rotated and offset as both RocksDB's log and TensorBoard's files have it.
inline std::uint32_t masked_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U;
}

}  // namespace perdure
