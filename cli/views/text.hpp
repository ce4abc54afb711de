#pragma once

#include <perdure/basics.hpp>
#include <string>
#include <string_view>

// Names, parameters, metrics and error messages come from users. These keep them text wherever they go.
namespace perdure {

/// One line that is safe on a terminal: control characters, newlines included, and invalid UTF-8 are spelt
/// out, as in `\n` and `\x1b`.
std::string printable(std::string_view text);

/// One word that a shell reads back as `text`, and that is safe on a terminal.
std::string shell_quote(std::string_view text);

/// A CSV cell that no spreadsheet takes for a formula. Numbers, negative ones too, are left alone.
std::string csv_field(std::string_view text);

/// Compact JSON that is safe on a terminal.
std::string json_text(const Json& value);

/// Cuts valid UTF-8 to `limit` characters, ending it with "..." if it was longer.
std::string shorten(std::string text, std::size_t limit);

/// The terminal columns that printable text takes.
std::size_t width_of(std::string_view text);

/// As much of the start of printable text as fits in those.
std::string_view clip(std::string_view text, std::size_t columns);

/// Makes a program's output safe on a terminal, in pieces that may split anywhere. Newlines, tabs and
/// carriage returns pass, colours and cursor movements are dropped, and the rest is as for `printable`.
class TerminalFilter {
 public:
  std::string feed(std::string_view bytes);

  /// What `feed` held back as possibly incomplete.
  std::string finish();

 private:
  std::string held_;
};

/// The same for output that is all there.
std::string filter_for_terminal(std::string_view bytes);

}  // namespace perdure
