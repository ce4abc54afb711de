#include "cli/views/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cwchar>
#include <utility>

#include "messages/json.hpp"

namespace perdure {
namespace {

constexpr std::string_view layout_controls = "\n\r\t";

struct Character {
  enum class Kind : std::uint8_t { plain, control, invalid, incomplete };

  Kind kind;
  std::string_view bytes;
  std::uint32_t code = 0;
};

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// In characters.
std::size_t length_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

/// C0, DEL and C1, and those that break a line or reorder the text around them.
bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t encoded_size(unsigned char lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  if (lead < 0xe0) return 2;
  return lead < 0xf0 ? 3 : 4;
}

/// Where the text does not begin with valid UTF-8, the character is its first byte.
Character first_character(std::string_view text) {
  using enum Character::Kind;
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = encoded_size(lead);
  if (size == 0) return {invalid, text.substr(0, 1)};
  std::uint32_t code = size == 1 ? lead : lead & (0x7fU >> size);
  for (std::size_t index = 1; index < size; ++index) {
    if (index == text.size()) return {incomplete, text.substr(0, 1)};
    if (!is_continuation(text[index])) return {invalid, text.substr(0, 1)};
    code = code << 6U | (static_cast<unsigned char>(text[index]) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < smallest[size] || code > 0x10ffff || surrogate) return {invalid, text.substr(0, 1)};
  return {is_control(code) ? control : plain, text.substr(0, size), code};
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const auto character = first_character(text);
    visit(character);
    text.remove_prefix(character.bytes.size());
  }
}

/// The spellings are also those of a shell's $'...'.
void append_safely(std::string& out, const Character& character, std::string_view allowed_controls) {
  if (character.kind == Character::Kind::plain ||
      allowed_controls.find(character.bytes) != std::string_view::npos) {
    out += character.bytes;
  } else if (const auto known = layout_controls.find(character.bytes); known != std::string_view::npos) {
    out += {'\\', "nrt"[known]};
  } else {
    for (const char byte : character.bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
}

std::string spell_out(std::string_view text, std::string_view allowed_controls) {
  std::string out;
  for_each_character(text, [&](const Character& each) { append_safely(out, each, allowed_controls); });
  return out;
}

std::string enclose(std::string_view text, char quote, std::string_view escaped_quote) {
  std::string out(1, quote);
  for (const char& byte : text) out += byte == quote ? escaped_quote : std::string_view(&byte, 1);
  return out + quote;
}

bool is_number(std::string_view text) {
  double value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ptr == text.data() + text.size();
}

bool looks_like_formula(std::string_view text) {
  const auto first = text.find_first_not_of(" \n");
  if (first == std::string_view::npos) return false;
  return std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos && !is_number(text);
}

/// The size of the CSI sequence that the text begins with: 0 if none, and npos if more text has to tell.
std::size_t control_sequence_size(std::string_view text) {
  constexpr std::size_t longest = 64;
  if (text == "\x1b") return std::string_view::npos;
  if (!text.starts_with("\x1b[")) return 0;
  for (std::size_t index = 2; index < longest; ++index) {
    if (index == text.size()) return std::string_view::npos;
    if (text[index] >= '@' && text[index] <= '~') return index + 1;
    if (text[index] < ' ' || text[index] > '?') break;
  }
  return 0;
}

/// The process's own locale is "C", which knows no width beyond ASCII.
std::size_t columns_for(std::uint32_t code) {
  constexpr std::uint32_t first_wide_script = 0x2e80;
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (code < 0x80) return 1;
  if (unicode == nullptr) return code < first_wide_script ? 1 : 2;
  const locale_t before = ::uselocale(unicode);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return columns < 0 ? 2 : static_cast<std::size_t>(columns);
}

}  // namespace

std::string printable(std::string_view text) {
  return spell_out(text, "");
}

std::string shell_quote(std::string_view text) {
  constexpr std::string_view bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+:,./-";
  if (!text.empty() && text.find_first_not_of(bare) == std::string_view::npos) return std::string(text);
  if (printable(text) == text) return enclose(text, '\'', R"('\'')");
  std::string out = "$'";
  for_each_character(text, [&](const Character& each) {
    if (each.bytes == "'" || each.bytes == "\\") out += '\\';
    append_safely(out, each, "");
  });
  return out + "'";
}

std::string csv_field(std::string_view text) {
  auto cell = spell_out(text, layout_controls);
  if (looks_like_formula(cell)) cell.insert(cell.begin(), '\'');
  // Some locales split cells at semicolons, and what follows one could then be a formula.
  return cell.find_first_of(",;\"\n\r\t") == std::string::npos ? cell : enclose(cell, '"', R"("")");
}

std::string json_text(const Json& value) {
  auto text = dump(value);
  // JSON itself escapes the controls below DEL.
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x7f; })) return text;
  std::string out;
  for_each_character(text, [&](const Character& each) {
    out +=
        each.kind == Character::Kind::control ? fmt::format("\\u{:04x}", each.code) : std::string(each.bytes);
  });
  return out;
}

std::size_t width_of(std::string_view text) {
  std::size_t columns = 0;
  for_each_character(text, [&](const Character& each) { columns += columns_for(each.code); });
  return columns;
}

std::string_view clip(std::string_view text, std::size_t columns) {
  std::size_t end = 0;
  while (end < text.size()) {
    const auto next = first_character(text.substr(end));
    const auto needed = columns_for(next.code);
    if (needed > columns) break;
    columns -= needed;
    end += next.bytes.size();
  }
  return text.substr(0, end);
}

std::string shorten(std::string text, std::size_t limit) {
  constexpr std::string_view ellipsis = "...";
  if (length_of(text) <= limit) return text;
  std::size_t end = 0;
  for (auto kept = ellipsis.size(); kept < limit; ++kept) {
    end += first_character(std::string_view(text).substr(end)).bytes.size();
  }
  text.resize(end);
  return text.append(ellipsis);
}

std::string TerminalFilter::feed(std::string_view bytes) {
  held_ += bytes;
  std::string out;
  std::string_view rest = held_;
  while (!rest.empty()) {
    const auto sequence = control_sequence_size(rest);
    const auto character = first_character(rest);
    if (sequence == std::string_view::npos || character.kind == Character::Kind::incomplete) break;
    if (sequence == 0) append_safely(out, character, layout_controls);
    rest.remove_prefix(std::max(sequence, character.bytes.size()));
  }
  held_.erase(0, held_.size() - rest.size());
  return out;
}

std::string TerminalFilter::finish() {
  return printable(std::exchange(held_, {}));
}

std::string filter_for_terminal(std::string_view bytes) {
  TerminalFilter filter;
  auto text = filter.feed(bytes);
  return text.append(filter.finish());
}

}  // namespace perdure
