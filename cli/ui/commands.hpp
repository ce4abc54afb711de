#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>

// `ui` and `report`. They throw as the queries do.
namespace perdure {

struct UiOptions {
  std::filesystem::path directory{};
  std::optional<std::uint16_t> port{};
};

struct ReportOptions {
  std::filesystem::path directory{};
  std::optional<std::filesystem::path> file{};
  bool no_logs = false;
};

/// Returns after SIGINT or SIGTERM.
int serve_ui(const UiOptions& options);

void write_report(const ReportOptions& options, std::ostream& out);

}  // namespace perdure
