#include "experiment_file/yaml_syntax.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <vector>

#include "experiment_file/limits.hpp"
#include "experiment_file/node.hpp"

namespace perdure {
namespace {

/// Follows a parse without keeping its content, and so can refuse one whose tree would take too much memory.
struct DocumentWatcher final : YAML::EventHandler {
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  explicit DocumentWatcher(const OriginOfLine& origin) : origin_of(&origin) {}

  void OnDocumentStart(const Mark& mark) override {
    start = mark;
    empty = true;
  }
  void OnScalar(const Mark& mark, const std::string&, Anchor, const std::string&) override { add(mark); }
  void OnSequenceStart(const Mark& mark, const std::string&, Anchor, Style) override { add(mark); }
  void OnMapStart(const Mark& mark, const std::string&, Anchor, Style) override { add(mark); }
  void OnNull(const Mark& mark, Anchor) override { count(mark); }
  void OnAlias(const Mark& mark, Anchor) override { count(mark); }
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentEnd() override {}

  void add(const Mark& mark) {
    empty = false;
    count(mark);
  }

  void count(const Mark& mark) {
    // Each value may have a key.
    if (++nodes > 2 * file_limits::values) refuse_input((*origin_of)(mark.line + 1), "", too_many_values());
  }

  const OriginOfLine* origin_of;
  Mark start{};
  bool empty = true;
  std::size_t nodes = 0;
};

/// Where text follows the first document. YAML::Load ignores it, and YAML::LoadAll never returns from a
/// stray comma.
std::optional<YAML::Mark> find_trailing_text(const std::string& text, const OriginOfLine& origin_of) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  DocumentWatcher watcher(origin_of);
  if (!parser.HandleNextDocument(watcher) || !parser.HandleNextDocument(watcher)) return std::nullopt;
  if (watcher.empty && !parser.HandleNextDocument(watcher)) return std::nullopt;
  return watcher.start;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string syntax_advice(const std::string& error, const std::string& line) {
  if (error == YAML::ErrorMsg::EOF_IN_SCALAR) return "A quote on this line or above is never closed.";
  if (error.starts_with(YAML::ErrorMsg::INVALID_ESCAPE) || error == YAML::ErrorMsg::INVALID_HEX) {
    return "Put text that holds backslashes in 'single quotes'.";
  }
  if (RE2::PartialMatch(line, R"(^ *\t)")) return "Indent with spaces, not tabs.";
  if (line.starts_with("```")) return "Remove the lines of backticks, which are Markdown's.";
  if (RE2::PartialMatch(line, R"(\w:\[)")) return "Put a space after `:`.";
  if (RE2::PartialMatch(line, R"([^\s\[,:'"]\{|\}[^\s\],}'"])")) {
    return "Put text that holds braces in quotes, as in '--lr={lr}'.";
  }
  return "Check the indentation, brackets and quotes on this line and the one before.";
}

[[noreturn]] void refuse_syntax(const std::string& text, const YAML::Mark& mark, const std::string& error,
                                const OriginOfLine& origin_of) {
  const auto lines = lines_of(text);
  const int line = std::clamp(mark.line, 0, static_cast<int>(lines.size()) - 1);
  // It looks like a space, and the parser stumbles only on the line after it.
  for (int suspect = std::max(line - 1, 0); suspect <= line; ++suspect) {
    if (lines[static_cast<std::size_t>(suspect)].find(":\u00a0") == std::string::npos) continue;
    refuse_input(origin_of(suspect + 1), "", "has a no-break space after `:`. Replace it with a plain one.");
  }
  refuse_input(origin_of(line + 1), "",
               fmt::format("is not valid YAML ({}). {}", error,
                           syntax_advice(error, lines[static_cast<std::size_t>(line)])));
}

}  // namespace

std::string too_many_values() {
  return fmt::format("passes the limit of {} values, aliases included.", file_limits::values);
}

YAML::Node parse_single_document(const std::string& text, const OriginOfLine& origin_of) {
  const std::string lines = text.ends_with('\n') ? text : text + '\n';
  // yaml-cpp overlooks a quote that is never closed if the text ends with a line break.
  const std::string guarded = lines + '#';
  try {
    if (const auto trailing = find_trailing_text(guarded, origin_of)) {
      refuse_syntax(lines, *trailing, "more text follows the end of the first document", origin_of);
    }
    return YAML::Load(guarded);
  } catch (const YAML::DeepRecursion&) {
    refuse_input(origin_of(1), "",
                 fmt::format("nests deeper than the limit of {} levels.", file_limits::depth));
  } catch (const YAML::Exception& error) {
    refuse_syntax(lines, error.mark, error.msg, origin_of);
  }
}

}  // namespace perdure
