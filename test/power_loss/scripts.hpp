#pragma once

#include <cstdint>
#include <perdure/schema/events.hpp>
#include <vector>

namespace perdure::test {

/// What happens to the stores after a batch is written.
enum class Then : std::uint8_t {
  go_on,
  /// As the journal does half a second after a report.
  sync,
  /// The process ends without a sync, and another opens the stores.
  restart,
  /// From here RocksDB's own threads cannot sync, so later batches overtake a flush.
  stall_flush,
  await_flush,
};

struct ScriptedBatch {
  std::vector<Event> events;
  Then then = Then::go_on;
  std::size_t padding = 0;  // Bytes that stand in for many more reports.
};

using Script = std::vector<ScriptedBatch>;

/// Reports, checkpoints and their removal, over several sessions.
Script short_search(int sessions);

/// So many unsynced reports that RocksDB starts a second log and flushes the first.
Script flood_of_reports();

}  // namespace perdure::test
