#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>

namespace perdure {

enum class ExportKind : std::uint8_t { tensorboard, ray };

struct ExportOptions {
  std::filesystem::path directory{};
  ExportKind kind = ExportKind::tensorboard;
  std::optional<std::filesystem::path> folder{};
  bool no_checkpoints = false;
};

/// Throws as the queries do.
void export_run(const ExportOptions& options, std::ostream& out);

}  // namespace perdure
