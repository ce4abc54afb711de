#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>

// The commands that only read a run. They throw InputError for bad input, and StorageError or DecodeError for
// a damaged journal.
namespace perdure {

struct StatusOptions {
  std::filesystem::path directory{};
  bool json = false;
};

enum class ResultsFormat : std::uint8_t { table, csv, jsonl };

struct ResultsOptions {
  std::filesystem::path directory{};
  bool history = false;
  bool logs = false;  // Needs `history`.
  ResultsFormat format = ResultsFormat::table;
};

enum class BestScope : std::uint8_t { last, all };

struct BestOptions {
  std::filesystem::path directory{};
  BestScope scope = BestScope::last;
  bool json = false;
};

struct LineageOptions {
  std::filesystem::path directory{};
  std::optional<std::uint64_t> trial{};  // With none, the best.
  bool json = false;
};

struct LogsOptions {
  std::filesystem::path directory{};
  std::uint64_t trial = 0;
  std::optional<std::uint32_t> attempt{};
  bool follow = false;
  bool terminal = false;  // Whether `out` is one.
  std::uint32_t rank = 0;
};

struct WhyOptions {
  std::filesystem::path directory{};
  std::uint64_t trial = 0;
  bool json = false;
};

struct EventsOptions {
  std::filesystem::path directory{};
};

void show_status(const StatusOptions& options, std::ostream& out);
void show_results(const ResultsOptions& options, std::ostream& out);
void show_best(const BestOptions& options, std::ostream& out);
void show_lineage(const LineageOptions& options, std::ostream& out);
void show_logs(const LogsOptions& options, std::ostream& out);
void show_why(const WhyOptions& options, std::ostream& out);
void show_events(const EventsOptions& options, std::ostream& out);

}  // namespace perdure
