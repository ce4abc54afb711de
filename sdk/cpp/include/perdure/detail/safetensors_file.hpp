// One safetensors file: a little-endian 64-bit length, a JSON header of that length, then the data.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

namespace perdure::sdk {

struct TensorEntry {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::size_t item_size = 0;
  // Counted from the start of the file.
  std::size_t begin = 0;
  std::size_t end = 0;
};

// The mapping is private, so a write copies one page and leaves the file alone.
inline std::shared_ptr<std::byte> map_privately(const std::filesystem::path& path, std::size_t size) {
  const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start =
      fd < 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
  const int error = errno;
  if (fd >= 0) ::close(fd);
  if (start == MAP_FAILED)
    throw std::system_error(error, std::generic_category(), "cannot map " + path.string());
  return {static_cast<std::byte*>(start), [size](std::byte* mapped) { ::munmap(mapped, size); }};
}

// Zero for a type that is unknown or narrower than a byte.
inline std::size_t item_size_of(const std::string& dtype) {
  static const std::map<std::string, std::size_t> sizes{
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"F8_E8M0", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},     {"I32", 4},
      {"F32", 4},  {"U64", 8}, {"I64", 8}, {"F64", 8},     {"C64", 8}};
  const auto found = sizes.find(dtype);
  return found == sizes.end() ? 0 : found->second;
}

inline bool holds_counts(const nlohmann::json& entry, const char* key) {
  const auto is_count = [](const nlohmann::json& item) {
    return item.is_number_unsigned() &&
           item.get<std::uint64_t>() <= static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
  };
  return entry.contains(key) && entry[key].is_array() &&
         std::all_of(entry[key].begin(), entry[key].end(), is_count);
}

inline bool fills_its_bytes(const TensorEntry& entry) {
  if (std::count(entry.shape.begin(), entry.shape.end(), 0) > 0) return entry.begin == entry.end;
  std::size_t size = entry.item_size;
  for (const std::int64_t extent : entry.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) return false;
  }
  return entry.begin <= entry.end && size == entry.end - entry.begin;
}

inline TensorEntry parse_tensor_entry(const std::string& name, const nlohmann::json& json,
                                      std::size_t data_start) {
  if (!json.contains("dtype") || !json["dtype"].is_string() || !holds_counts(json, "shape") ||
      !holds_counts(json, "data_offsets") || json["data_offsets"].size() != 2) {
    throw std::invalid_argument("'" + name + "' needs a dtype, a shape and two data_offsets");
  }
  TensorEntry entry;
  entry.name = name;
  json["dtype"].get_to(entry.dtype);
  json["shape"].get_to(entry.shape);
  entry.item_size = item_size_of(entry.dtype);
  entry.begin = data_start + json["data_offsets"][0].get<std::size_t>();
  entry.end = data_start + json["data_offsets"][1].get<std::size_t>();
  if (entry.item_size == 0)
    throw std::invalid_argument("'" + name + "' has the unsupported dtype " + entry.dtype);
  if (!fills_its_bytes(entry)) {
    throw std::invalid_argument("the shape and dtype of '" + name + "' do not match its data_offsets");
  }
  return entry;
}

// The format allows neither overlaps nor gaps.
inline void check_tiling(std::vector<TensorEntry>& entries, std::size_t data_start, std::size_t file_size) {
  // NOLINTNEXTLINE(modernize-use-ranges): the SDK is C++17.
  std::sort(entries.begin(), entries.end(), [](const TensorEntry& left, const TensorEntry& right) {
    return std::tie(left.begin, left.end) < std::tie(right.begin, right.end);
  });
  std::size_t position = data_start;
  for (const TensorEntry& entry : entries) {
    const std::string name = "'" + entry.name + "'";
    if (entry.end > file_size)
      throw std::invalid_argument(name + " ends beyond the file, which may be cut short");
    if (entry.begin < position) throw std::invalid_argument(name + " overlaps another tensor");
    if (entry.begin > position)
      throw std::invalid_argument("the bytes before " + name + " belong to no tensor");
    position = entry.end;
  }
  if (position != file_size) throw std::invalid_argument("its last bytes belong to no tensor");
}

// Throws std::invalid_argument with what is wrong.
inline std::vector<TensorEntry> parse_tensor_entries(const std::byte* file, std::size_t file_size) {
  constexpr std::size_t length_bytes = 8;
  constexpr std::size_t max_header = 100'000'000;
  if (file_size < length_bytes) throw std::invalid_argument("it is too short to have a header");
  std::size_t length = 0;
  for (std::size_t i = 0; i < length_bytes; ++i) length |= std::to_integer<std::size_t>(file[i]) << (8 * i);
  if (length > std::min(max_header, file_size - length_bytes)) {
    throw std::invalid_argument("it does not start with the length of a header");
  }
  const auto* text = reinterpret_cast<const char*>(file) + length_bytes;
  const auto header = nlohmann::json::parse(text, text + length, nullptr, false);
  if (!header.is_object()) throw std::invalid_argument("its header is not a JSON object");

  std::vector<TensorEntry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    entries.push_back(parse_tensor_entry(item.key(), item.value(), length_bytes + length));
  }
  check_tiling(entries, length_bytes + length, file_size);
  return entries;
}

}  // namespace perdure::sdk
