#include "storage/write_ahead_log.hpp"

#include <cstdint>
#include <string>

#include "messages/checksum.hpp"

namespace perdure {
namespace {

// A log is a series of blocks. A batch is cut into fragments that do not cross them, each with a header of a
// checksum (4 bytes), a length (2) and a type (1).
constexpr std::size_t log_block_size = 32768;
constexpr std::size_t fragment_header_size = 7;

enum class FragmentType : std::uint8_t { whole = 1, first, middle, last };

struct Fragment {
  FragmentType type;
  std::uint32_t checksum;
  std::string_view checked;  // The type and the bytes.

  [[nodiscard]] std::string_view bytes() const { return checked.substr(1); }
  [[nodiscard]] std::size_t size() const { return fragment_header_size + bytes().size(); }
  [[nodiscard]] bool is_sound() const { return masked_checksum(checked) == checksum; }
};

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    number |= std::uint32_t{static_cast<unsigned char>(bytes[index])} << (8 * index);
  return number;
}

std::size_t room_in_block(std::size_t at) {
  return log_block_size - (at % log_block_size);
}

std::size_t past_padding(std::size_t at) {
  return room_in_block(at) < fragment_header_size ? at + room_in_block(at) : at;
}

/// Nothing unless its header makes sense and all of it is there.
std::optional<Fragment> fragment_at(std::string_view log, std::size_t at) {
  const auto rest = log.substr(at, room_in_block(at));
  if (rest.size() < fragment_header_size) return std::nullopt;
  const auto length = little_endian(rest.substr(4, 2));
  const auto type = static_cast<FragmentType>(rest[6]);
  if (type < FragmentType::whole || type > FragmentType::last || fragment_header_size + length > rest.size())
    return std::nullopt;
  return Fragment{type, little_endian(rest.substr(0, 4)), rest.substr(6, length + 1)};
}

std::size_t next_sound_fragment(std::string_view log, std::size_t from) {
  for (auto at = from; at < log.size(); ++at) {
    if (const auto fragment = fragment_at(log, at); fragment && fragment->is_sound()) return at;
  }
  return log.size();
}

}  // namespace

std::optional<std::size_t> find_hidden_damage(std::string_view log) {
  std::size_t at = 0;
  while (at < log.size()) {
    const auto fragment = fragment_at(log, at);
    if (!fragment) break;
    at = past_padding(at + fragment->size());
  }
  return next_sound_fragment(log, at) < log.size() ? std::optional(at) : std::nullopt;
}

std::size_t for_each_whole_batch(std::string_view log, const std::function<void(std::string_view)>& visit) {
  std::size_t passed_over = 0;
  std::optional<std::string> batch;
  for (std::size_t at = 0; at < log.size(); at = past_padding(at)) {
    const auto fragment = fragment_at(log, at);
    if (!fragment || !fragment->is_sound()) {
      const auto next = next_sound_fragment(log, at + 1);
      if (fragment || next < log.size()) passed_over += next - at;
      batch.reset();
      at = next;
      continue;
    }
    at += fragment->size();
    if (fragment->type == FragmentType::whole || fragment->type == FragmentType::first) batch.emplace();
    if (!batch) continue;
    batch->append(fragment->bytes());
    if (fragment->type == FragmentType::first || fragment->type == FragmentType::middle) continue;
    visit(*batch);
    batch.reset();
  }
  return passed_over;
}

}  // namespace perdure
