#include "cluster/files/frame.hpp"

#include <endian.h>
#include <xxhash.h>

#include <cstring>

#include "messages/codec.hpp"

namespace perdure::cluster {
namespace {

constexpr std::size_t number_bytes = sizeof(std::uint64_t);

void put_number(char* place, std::uint64_t number) {
  number = htole64(number);
  std::memcpy(place, &number, number_bytes);
}

std::uint64_t take_number(std::string_view& bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, take_bytes(bytes, number_bytes).data(), number_bytes);
  return le64toh(number);
}

}  // namespace

template <class Header>
std::string pack_frame(const FileFrame<Header>& frame) {
  const auto header = encode(frame.header);
  std::string packed(2 * number_bytes, '\0');
  packed.reserve(packed.size() + header.size() + frame.bytes.size());
  packed.append(header).append(frame.bytes);
  put_number(&packed[number_bytes], header.size());
  put_number(packed.data(), XXH3_64bits(&packed[number_bytes], packed.size() - number_bytes));
  return packed;
}

template <class Header>
FileFrame<Header> unpack_frame(std::string_view packed) {
  const auto checksum = take_number(packed);
  if (checksum != XXH3_64bits(packed.data(), packed.size()))
    throw TransferRefused(FileObstacle::garbled, "a chunk was damaged on its way");
  const auto header_bytes = take_number(packed);
  try {
    auto header = decode<Header>(take_bytes(packed, header_bytes));
    return {std::move(header), std::string(packed)};
  } catch (const DecodeError& error) {
    throw TransferRefused(FileObstacle::failed, error.what());
  }
}

std::string_view take_bytes(std::string_view& bytes, std::uint64_t length) {
  if (length > bytes.size()) throw TransferRefused(FileObstacle::garbled, "a chunk was cut short");
  const auto piece = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return piece;
}

template std::string pack_frame(const FileFrame<FileQuestion>&);
template std::string pack_frame(const FileFrame<FileAnswer>&);
template FileFrame<FileQuestion> unpack_frame(std::string_view);
template FileFrame<FileAnswer> unpack_frame(std::string_view);

}  // namespace perdure::cluster
