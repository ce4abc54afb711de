#include "host/symptoms.hpp"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "host/text.hpp"

namespace perdure::host {
namespace {

/// A program that prints more than this after an error, stack dumps apart, has got over it.
constexpr int max_lines_after_error = 15;

/// Drops what PyTorch puts before each line of a rank's traceback, and the bars of an exception group.
std::string_view without_margin(std::string_view line) {
  if (line.starts_with("[rank") || line.starts_with("[default")) {
    if (const auto end = line.find("]:"); end != std::string_view::npos) line.remove_prefix(end + 2);
  }
  const auto first = line.find_first_not_of(' ');
  return first != std::string_view::npos && line[first] == '|' ? line.substr(first + 1) : line;
}

/// Frames of native stacks, rules, and what launchers and loggers print as a program goes down.
bool is_debris(std::string_view text) {
  const bool has_words = std::ranges::any_of(text, [](unsigned char c) { return std::isalnum(c) != 0; });
  const auto starts = [&](std::string_view words) { return text.starts_with(words); };
  return !has_words || starts("frame #") || starts("#") || starts("@ ") || starts("at ") || starts("\t") ||
         starts("wandb:") || starts("srun:") ||
         contains_any(text, {"+0x", "[0x", " 0x0000", "Traceback (most recent", "Exception raised from",
                             "distributed/elastic", "distributed.elastic"});
}

/// Errors that only tell of another process's failure.
bool is_aftermath(std::string_view text) {
  return contains_any(text, {"ChildFailedError", "ProcessRaisedException", "ProcessExitedException",
                             "SignalException", "CalledProcessError", "DistBackendError", "NCCL",
                             "Connection reset", "Connection closed", "Broken pipe", "exited unexpectedly"});
}

/// The next exception does not replace the one before.
bool links_exceptions(std::string_view text) {
  return contains_any(text, {"During handling of the above exception", "was the direct cause of",
                             "Exception ignored", "Exception in thread", "Error in atexit"});
}

/// Fatal errors that are no exception.
bool is_own_error(std::string_view text) {
  return contains_any(text, {"illegal memory access", "device-side assert", "misaligned address",
                             "illegal instruction", "launch failure", "panicked at"}) ||
         (contains(text, "Assertion ") && contains(text, " failed"));
}

/// "a.b.Error" of "a.b.Error: text", and likewise with "::". Empty if the line does not start so.
std::string_view leading_name(std::string_view text) {
  auto name = text.substr(0, text.find(": "));
  if (name.ends_with(':')) name.remove_suffix(1);
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':'; };
  return std::ranges::all_of(name, fits) ? name : std::string_view();
}

std::string_view uncaught_cpp_type(std::string_view text) {
  constexpr std::string_view words = "terminate called after throwing an instance of '";
  if (!text.starts_with(words)) return {};
  text.remove_prefix(words.size());
  return text.substr(0, text.find('\''));
}

/// A line that is neither a Python frame nor its quoted source, which may name any error.
struct SpokenLine {
  std::string_view text;
  /// The type of the exception that it starts, if it does.
  std::string_view raised;
  /// The innermost frame of the traceback that it ends, if it does.
  std::string_view frame;

  [[nodiscard]] bool is_error() const {
    return !raised.empty() || text.starts_with("what():") || is_own_error(text);
  }
};

std::vector<SpokenLine> spoken_lines(std::string_view lines) {
  std::vector<SpokenLine> spoken;
  std::string_view frame;
  std::size_t frame_indent = 0;
  while (!lines.empty()) {
    const auto end = std::min(lines.find('\n'), lines.size());
    const auto line = without_margin(lines.substr(0, end));
    lines.remove_prefix(std::min(end + 1, lines.size()));
    const auto indent = line.find_first_not_of(' ');
    if (indent == std::string_view::npos) continue;
    const auto text = line.substr(indent);
    // The rich library draws quoted source in a box.
    if ((!frame.empty() && indent > frame_indent) || text.starts_with("│")) continue;
    if (text.starts_with("File \"")) {
      frame = text;
      frame_indent = indent;
      continue;
    }
    const auto name = leading_name(text);
    const bool raises = !frame.empty() || (name.ends_with("Error") && name != "Error");
    spoken.push_back({text, raises ? name : std::string_view(), std::exchange(frame, {})});
  }
  return spoken;
}

bool is_error_for_no_room(const SpokenLine& line) {
  // PyTorch's loaders say the same of shared memory, which waiting for room does not mend.
  return tells_of_no_room(line.text) && !contains_any(line.text, {"</torch_", "/dev/shm"}) &&
         (line.is_error() || !contains_any(line.text, {"warning", "Warning", "WARN"}));
}

/// Reads lines in order, and holds the error that the program is, so far, failing with.
class LastWords {
 public:
  explicit LastWords(bool is_one_failure) : is_one_failure_(is_one_failure) {}

  Diagnosis read(std::string_view lines) && {
    for (const auto& line : spoken_lines(lines)) {
      const auto type = line.raised.empty() ? uncaught_cpp_type(line.text) : line.raised;
      if (!suspect(line.text, type) && !is_one_failure_) move_on(line.text, line.is_error());
    }
    return std::move(suspect_);
  }

 private:
  bool suspect(std::string_view text, std::string_view type) {
    auto worded = diagnose_wording(text);
    auto typed = diagnose_type(type, text);
    if (!worded && !typed) return false;
    // A wrapper such as `raise MemoryError from error` says less than its cause.
    const bool cause_says_more = (!worded || worded.doubtful) && suspect_ && (is_one_failure_ || linked_);
    if (!cause_says_more) suspect_ = worded ? std::move(worded) : std::move(typed);
    lines_since_ = 0;
    linked_ = !uncaught_cpp_type(text).empty();  // Its what() comes next.
    return true;
  }

  void move_on(std::string_view text, bool is_error) {
    if (contains(text, "ChildFailedError")) in_summary_ = true;
    if (in_summary_) return;
    if (links_exceptions(text)) {
      linked_ = true;
    } else if (is_error) {
      if (!std::exchange(linked_, false) && !is_aftermath(text)) suspect_ = {};
    } else if (!is_debris(text) && ++lines_since_ > max_lines_after_error) {
      suspect_ = {};
    }
  }

  bool is_one_failure_;
  Diagnosis suspect_;
  int lines_since_ = 0;
  bool linked_ = false;
  bool in_summary_ = false;  // torchrun's, which grows with the number of ranks.
};

}  // namespace

Diagnosis diagnose_exception(std::string_view text) {
  return LastWords(/*is_one_failure=*/true).read(text);
}

Diagnosis diagnose_output(std::string_view text) {
  return LastWords(/*is_one_failure=*/false).read(text);
}

bool blames_full_disk(std::string_view text) {
  // Few, since a wrong guess stops the whole search, each time that the trial runs.
  constexpr int max_lines_after_no_room = 2;
  bool full = false;
  bool linked = false;
  int lines_since = 0;
  for (const auto& line : spoken_lines(text)) {
    if (links_exceptions(line.text)) {
      linked = true;
    } else if (is_error_for_no_room(line)) {
      full = true;
      linked = false;
      lines_since = 0;
    } else if (line.is_error()) {
      if (!std::exchange(linked, false)) full = false;
    } else if (!is_debris(line.text) && ++lines_since > max_lines_after_no_room) {
      full = false;
    }
  }
  return full;
}

bool blames_another_rank(std::string_view text) {
  bool lost = false;
  bool linked = false;
  for (const auto& line : spoken_lines(text)) {
    if (links_exceptions(line.text)) {
      linked = true;
    } else if (tells_of_lost_rank(line.text, contains(line.frame, "torch/distributed/"))) {
      lost = true;
    } else if (line.is_error() && !contains_any(line.text, {"NCCL", "nccl"})) {
      // It may have come of cleaning up after the loss. NCCL's own errors give their cause on a later line.
      if (!std::exchange(linked, false) || !lost) return false;
    }
  }
  return lost;
}

}  // namespace perdure::host
