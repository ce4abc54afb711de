#include "host/keeper/output_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "host/text.hpp"

namespace perdure::host {
namespace {

constexpr std::size_t max_line_bytes = 65536;
constexpr const char* step_name = "step";

template <class Integer>
std::optional<Integer> whole_integer(std::string_view text) {
  Integer number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::optional<double> whole_real(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  // Out of range, strtod gives the infinity or zero that from_chars withholds.
  return error == std::errc{} ? number : std::strtod(std::string(text).c_str(), nullptr);
}

Json value_of(const std::string& capture) {
  auto text = without_blanks(capture);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);

  if (const auto natural = whole_integer<std::uint64_t>(text)) return *natural;
  if (const auto integer = whole_integer<std::int64_t>(text)) return *integer;
  const auto real = whole_real(text);
  if (!real) return capture;
  if (std::isnan(*real)) return "NaN";
  if (std::isinf(*real)) return *real > 0 ? "Infinity" : "-Infinity";
  return *real;
}

/// Some programs print 3.0 for 3.
std::optional<std::uint64_t> step_of(const Json& value) {
  if (!value.is_number()) return std::nullopt;
  const auto step = value.get<double>();
  if (step < 0 || step >= 0x1p63 || step != std::floor(step)) return std::nullopt;
  return value.get<std::uint64_t>();
}

/// The first group that took part in the match, or else the whole match.
std::optional<std::string> find_capture(const RE2& regex, const std::string& line) {
  const int count = regex.NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
  if (!regex.Match(line, 0, line.size(), RE2::UNANCHORED, groups.data(), count)) return std::nullopt;
  const auto used = std::find_if(groups.begin() + 1, groups.end(), [](auto group) { return group.data(); });
  return std::string(used != groups.end() ? *used : groups.front());
}

}  // namespace

OutputParser::OutputParser(const NamedTexts& patterns, const std::string& metric)
    : step_is_metric_(metric == step_name) {
  const bool has_metric =
      std::ranges::any_of(patterns, [&](const auto& each) { return each.first == metric; });
  for (const auto& [key, expression] : patterns) {
    auto regex = std::make_unique<RE2>(expression, RE2::Quiet);
    if (!regex->ok()) {
      throw std::runtime_error(fmt::format("parse.{} is not a regular expression: {}", key, regex->error()));
    }
    matchers_.push_back({key, std::move(regex), has_metric ? key == metric : key != step_name});
  }
}

std::vector<std::string> OutputParser::parse(std::string_view bytes) {
  std::vector<std::string> reports;
  for (const char byte : bytes) {
    if (byte != '\n' && byte != '\r') {
      if (line_.size() <= max_line_bytes) line_ += byte;
    } else if (!line_.empty() && match_line(std::exchange(line_, {}))) {
      reports.push_back(take_report());
    }
  }
  return reports;
}

bool OutputParser::match_line(std::string line) {
  // An overlong line loses its last word too, so that half a number is never read as a number.
  if (line.size() > max_line_bytes) line.erase(line.find_last_of(" \t") + 1);
  line = plain_text(line);
  bool complete = false;
  for (const auto& matcher : matchers_) {
    const auto capture = find_capture(*matcher.regex, line);
    if (!capture) continue;
    metrics_[matcher.key] = value_of(*capture);
    complete = complete || matcher.ends_report;
  }
  return complete;
}

std::string OutputParser::take_report() {
  Json report{{"type", "report"}, {"save", "no"}};
  if (const auto step = step_of(metrics_.value(step_name, Json()))) {
    step_ = step;
    if (!step_is_metric_) metrics_.erase(step_name);
  }
  if (step_) report["step"] = *step_;
  report["metrics"] = std::exchange(metrics_, Json::object());
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perdure::host
