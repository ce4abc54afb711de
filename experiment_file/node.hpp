#pragma once

#include <cstdint>
#include <perdure/basics.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace perdure {

/// A JSON value in which every part knows where it was written.
struct Node {
  enum class Kind : std::uint8_t { scalar, list, map };

  Kind kind = Kind::scalar;
  /// What a message about it starts with: "FILE:LINE", or the flag that set it.
  std::string origin{};
  /// Its name in the map that holds it.
  std::string key{};
  Json scalar{};
  std::vector<Node> children{};
  /// A list that is written as if some of its commas marked decimals.
  bool has_doubtful_comma = false;

  [[nodiscard]] const Node* find(std::string_view name) const;
  [[nodiscard]] Json json() const;
  static Node from_json(const Json& value, const std::string& origin);
};

/// Throws the InputError "ORIGIN: KEY: PROBLEM". `key` may be empty.
[[noreturn]] void refuse_input(std::string_view origin, std::string_view key, std::string_view problem);

}  // namespace perdure
