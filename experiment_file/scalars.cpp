#include "experiment_file/scalars.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

bool matches_whole(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

bool is_decimal(std::string_view text) {
  static const RE2 pattern(R"([-+]?(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d+)?)");
  return matches_whole(text, pattern);
}

bool is_hexadecimal(std::string_view text) {
  static const RE2 pattern("0x[[:xdigit:]]+");
  return matches_whole(text, pattern);
}

bool is_non_finite(std::string_view text) {
  static const RE2 pattern(R"([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))");
  return matches_whole(text, pattern);
}

template <class Number, class... Base>
std::optional<Json> convert_digits(std::string_view digits, Base... base) {
  Number number{};
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
  if (result.ec != std::errc()) return std::nullopt;
  return std::optional<Json>(std::in_place, number);
}

struct TimeUnit {
  double seconds;
  std::array<std::string_view, 5> names;
};

constexpr std::array<TimeUnit, 5> time_units{{
    {1e-3, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
    {1, {"s", "sec", "secs", "second", "seconds"}},
    {60, {"m", "min", "mins", "minute", "minutes"}},
    {3600, {"h", "hr", "hrs", "hour", "hours"}},
    {86400, {"d", "day", "days"}},
}};

}  // namespace

bool looks_like_number(std::string_view text) {
  static const RE2 label(R"([-+]?0[\d_]+)");
  return (is_decimal(text) && !matches_whole(text, label)) || is_hexadecimal(text) || is_non_finite(text);
}

std::optional<Json> parse_number(std::string_view text) {
  if (is_non_finite(text)) {
    if (lower_case(text) == ".nan") return json_number(std::numeric_limits<double>::quiet_NaN());
    return json_number((text.front() == '-' ? -1 : 1) * std::numeric_limits<double>::infinity());
  }
  if (is_hexadecimal(text)) return convert_digits<std::uint64_t>(text.substr(2), 16);
  if (!is_decimal(text)) return std::nullopt;
  std::string digits(text.substr(text.front() == '+' ? 1 : 0));
  std::erase(digits, '_');
  if (digits.find_first_of(".eE") != std::string::npos) return convert_digits<double>(digits);
  if (auto small = convert_digits<std::int64_t>(digits)) return small;
  return convert_digits<std::uint64_t>(digits);
}

bool has_decimal_comma(std::string_view text) {
  static const RE2 pattern(R"([-+]?\d+(,\d+|(,\d{3})+,000)([eE][-+]?\d+)?[\s\x{a0}\x{202f}]*[[:alpha:]%]*)");
  return matches_whole(text, pattern);
}

bool starts_with_doubtful_list(std::string_view source) {
  // Enough for any list that is typed by hand. Each alias of a list is looked at anew.
  constexpr std::size_t reach = 1024;
  static const RE2 list(fmt::format(R"((&\S+\s+)?\[\s*({0}((,\s|\s*;)\s*{0})+|-?0,\d+|-?\d+,0\d+)\s*)",
                                    R"([-+]?\d+([.,]\d+)?([eE][-+]?\d+)?)"));
  static const RE2 comma_in_digits(R"((?s).*\d,\d.*)");
  source = source.substr(0, reach);
  source = source.substr(0, source.find(']'));
  return matches_whole(source, list) && matches_whole(source, comma_in_digits);
}

bool is_typeset_number(std::string text) {
  static const RE2 dash(R"([\x{2212}\x{2013}])");
  static const RE2 space(R"([\x{a0}\x{202f}])");
  const int replaced = RE2::GlobalReplace(&text, dash, "-") + RE2::GlobalReplace(&text, space, "");
  return replaced > 0 && looks_like_number(text);
}

std::optional<double> parse_seconds(std::string_view text) {
  static const RE2 part(R"(\s*(\d+\.?\d*|\.\d+)[\s\x{a0}\x{202f}]*([[:alpha:]]+)\s*)");
  re2::StringPiece rest(text.data(), text.size());
  std::optional<double> total;
  double amount = 0;
  std::string name;
  while (RE2::Consume(&rest, part, &amount, &name)) {
    const auto* unit = std::ranges::find_if(time_units, [&](const TimeUnit& candidate) {
      return std::ranges::count(candidate.names, lower_case(name)) > 0;
    });
    if (unit == time_units.end()) return std::nullopt;
    total = total.value_or(0) + (amount * unit->seconds);
  }
  return rest.empty() ? total : std::nullopt;
}

std::string duration_as_setting(Duration duration) {
  const auto hours = std::chrono::floor<std::chrono::hours>(duration);
  const auto minutes = std::chrono::floor<std::chrono::minutes>(duration - hours);
  const Duration rest = duration - hours - minutes;
  std::string text;
  if (hours.count() != 0) text += fmt::format("{}h", hours.count());
  if (minutes.count() != 0) text += fmt::format("{}m", minutes.count());
  if (rest.count() != 0 || text.empty()) text += fmt::format("{}s", seconds_of(rest));
  return text;
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  static const RE2 size(R"(\s*([\d._]+(?:e\+?\d+)?)[\s\x{a0}\x{202f}]*(?:([kmgtp])(i?b?)|b|bytes?)\s*)");
  constexpr std::string_view prefixes = "kmgtp";
  std::string digits;
  std::string prefix;
  std::string suffix;
  if (!RE2::FullMatch(lower_case(text), size, &digits, &prefix, &suffix)) return std::nullopt;
  const auto amount = parse_number(digits);
  if (!amount) return std::nullopt;
  const auto power = prefix.empty() ? 0 : prefixes.find(prefix) + 1;
  const double bytes = amount->get<double>() * std::pow(suffix == "b" ? 1000 : 1024, power);
  // An exbibyte leaves room to add sizes up.
  if (bytes > 0x1p60) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(bytes));
}

std::string bytes_as_setting(std::uint64_t bytes) {
  for (const std::string unit : {"TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "kB"}) {
    const double amount = static_cast<double>(bytes) / static_cast<double>(parse_bytes("1" + unit).value());
    auto text = fmt::format("{:.4g}{}", amount, unit);
    if (amount >= 1 && amount < 1e4 && parse_bytes(text) == bytes) return text;
  }
  return fmt::format("{}B", bytes);
}

std::optional<double> parse_percent(std::string_view text) {
  static const RE2 percentage(R"(\s*([-+\d.e]+)[\s\x{a0}\x{202f}]*%\s*)");
  double percent = 0;
  if (!RE2::FullMatch({text.data(), text.size()}, percentage, &percent)) return std::nullopt;
  return percent;
}

std::string share_as_setting(double share) {
  return fmt::format("{:.12g}%", share * 100);
}

std::string gpu_memory_as_setting(const GpuMemory& memory) {
  if (memory.kind == GpuMemoryKind::bytes) return bytes_as_setting(memory.bytes);
  if (memory.kind == GpuMemoryKind::share) return share_as_setting(memory.share);
  return memory.kind == GpuMemoryKind::all ? "all" : "auto";
}

}  // namespace perdure
