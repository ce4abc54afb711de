#pragma once

#include <filesystem>
#include <string_view>

// What a log that has grown too large is renamed to. Apart from `RunLayout`, as the keeper has no schemas.
namespace perdure {

inline constexpr std::string_view rotated_log_suffix = ".1";

inline std::filesystem::path rotated_log(std::filesystem::path log) {
  return log += rotated_log_suffix;
}

}  // namespace perdure
