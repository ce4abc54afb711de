#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

// Making what a trial prints fit to match and to show.
namespace perdure::host {

/// One line without its terminal escapes and other control characters, tabs apart. Bytes that are not
/// UTF-8 become U+FFFD.
std::string plain_text(std::string_view line);

/// The start of `text` as one plain line, for quoting in a message.
std::string excerpt(std::string_view text);

/// Without the spaces and tabs at either end.
inline std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

inline bool contains(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view words) { return contains(text, words); });
}

}  // namespace perdure::host
