#pragma once

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers are fixed-width hexadecimal, so that keys sort as their numbers do and stay readable in `ldb`.
namespace perdure::journal_keys {

inline constexpr std::string_view checkpoints = "checkpoint/";
inline constexpr std::string_view definition = "definition";
inline constexpr std::string_view events = "event/";
inline constexpr std::string_view format = "format";
inline constexpr std::string_view gpus = "gpu/";
inline constexpr std::string_view nodes = "node/";
inline constexpr std::string_view run = "run";
inline constexpr std::string_view trials = "trial/";

inline constexpr std::array in_order{checkpoints, definition, events, format, gpus, nodes, run, trials};

inline std::string numbered(std::string_view prefix, std::uint64_t number) {
  return fmt::format("{}{:016x}", prefix, number);
}

/// By the trial that holds it and its place in that trial's list, as a clone holds one that another wrote.
inline std::string of_checkpoint(std::uint64_t holder, std::size_t place) {
  return fmt::format("{}{:08x}", numbered(checkpoints, holder), place);
}

/// The first number in a key with that prefix.
inline std::optional<std::uint64_t> number_in(std::string_view key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return std::nullopt;
  const auto digits = key.substr(prefix.size(), 16);
  std::uint64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number, 16).ec != std::errc{}) return std::nullopt;
  return number;
}

inline std::string end_of(std::string_view prefix) {
  return std::string(prefix) + '\xff';
}

}  // namespace perdure::journal_keys
