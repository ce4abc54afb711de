#include "cli/ui/log_tails.hpp"

#include <fstream>
#include <ranges>
#include <utility>

#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "messages/rotated_log.hpp"

namespace perdure {
namespace {

/// Takes what it reads from `room`. Returns whether that was the whole file.
bool prepend_end_of(const std::filesystem::path& file, std::size_t& room, std::string& text) {
  std::error_code missing;
  if (!is_regular_file(symlink_status(file, missing))) return true;
  const auto size = file_size(file, missing);
  if (missing) return true;
  std::string bytes(std::min<std::uintmax_t>(size, room), '\0');
  std::ifstream in(file, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(size - bytes.size()));
  in.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  const bool is_whole = bytes.size() == size;
  room -= bytes.size();
  text.insert(0, bytes, 0, static_cast<std::size_t>(in.gcount()));
  return is_whole;
}

std::string as_last_shown(std::string_view bytes) {
  std::string shown;
  std::size_t line_start = 0;
  bool has_returned = false;
  for (const char byte : filter_for_terminal(bytes)) {
    if (byte == '\r') {
      has_returned = true;
      continue;
    }
    if (std::exchange(has_returned, false) && byte != '\n') shown.resize(line_start);
    shown += byte;
    if (byte == '\n') line_start = shown.size();
  }
  if (line_start < shown.size()) shown += '\n';
  return shown;
}

}  // namespace

std::string log_tail(const RunLayout& layout, const TrialRecord& trial, std::size_t most_bytes) {
  std::string tail;
  for (const auto& attempt : trial.attempts | std::views::reverse) {
    if (attempt.ranks.empty()) continue;
    const auto file = layout.log({trial.id, attempt.number, failing_rank(attempt)});
    std::string bytes;
    const bool is_whole =
        prepend_end_of(file, most_bytes, bytes) && prepend_end_of(rotated_log(file), most_bytes, bytes);
    if (const auto first_break = bytes.find('\n'); !is_whole && first_break + 1 < bytes.size())
      bytes.erase(0, first_break + 1);
    tail.insert(0, as_last_shown(bytes));
    if (!is_whole) return "[earlier output is left out; `perdure logs` has it]\n" + tail;
    if (trial.attempts.size() > 1) tail.insert(0, log_heading(attempt) + "\n");
  }
  return tail;
}

}  // namespace perdure
