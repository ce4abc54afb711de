#pragma once

#include <cstdint>
#include <optional>
#include <perdure/basics.hpp>
#include <perdure/schema/settings.hpp>
#include <string>
#include <string_view>

// Numbers, durations and sizes, as people write them.
namespace perdure {

inline constexpr std::string_view decimal_point_advice =
    "Write decimals with a point, and no comma in a number.";

/// Whether unquoted text stands for a number, such as 12, 1_000, 1e-3, 0x1f or .inf. Digits after a leading
/// zero, as in 007, are a label.
bool looks_like_number(std::string_view text);

/// The number, or nothing if there is none or it does not fit in 64 bits. Leading zeros are allowed.
std::optional<Json> parse_number(std::string_view text);

/// Whether it is a number or an amount with a comma inside, such as 0,5 or 1,5h or 1,000,000.
bool has_decimal_comma(std::string_view text);

/// Whether `source` starts with a list like `[0,1, 0,5]` or `[0,1]`, which may be meant to hold decimals.
/// One like `[64,64]` or `[1,2,3]` is only written tightly.
bool starts_with_doubtful_list(std::string_view source);

/// Whether it would be a number, but for a typographic minus or a no-break space.
bool is_typeset_number(std::string text);

/// Reads amounts with units, such as "90s", "1.5 hours" or "1h30m", as seconds.
std::optional<double> parse_seconds(std::string_view text);

/// The duration as `parse_seconds` reads it.
std::string duration_as_setting(Duration duration);

/// Reads an amount with a unit, in any letter case. "2GiB", "2Gi" and "2G" count in 1024s, as Slurm and
/// Docker do, "2GB" in 1000s, and "2B" is bytes. Nothing for a bare number, whose unit could be any of them.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

/// The size as `parse_bytes` reads it, exactly.
std::string bytes_as_setting(std::uint64_t bytes);

/// The number in "25%" or "12.5 %".
std::optional<double> parse_percent(std::string_view text);

/// "auto", "all", a size or a percentage.
std::string share_as_setting(double share);
std::string gpu_memory_as_setting(const GpuMemory& memory);

}  // namespace perdure
