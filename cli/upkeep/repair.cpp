#include "cli/upkeep/repair.hpp"

#include <fcntl.h>

#include <cstdio>

#include "policy/mending.hpp"
#include "policy/retention.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/salvage.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

void write_journal(const fs::path& directory, std::span<Event> events) {
  constexpr std::size_t batch_size = 10'000;
  const auto journal = make_rocksdb_store(directory);
  journal->open();
  RunState state;
  while (!events.empty()) {
    const auto batch = events.first(std::min(batch_size, events.size()));
    journal->write(record_events(state, batch), /*sync=*/true);
    events = events.subspan(batch.size());
  }
}

/// At one stroke where the file system can, so that a crash leaves the run a journal.
void swap_places(const fs::path& a, const fs::path& b) {
  if (::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) != 0) {
    const fs::path between = b.native() + ".new";
    move_path(b, between);
    move_path(a, b);
    move_path(between, a);
  }
  sync_directory(a.parent_path());
  sync_directory(b.parent_path());
}

}  // namespace

JournalRepair rebuild_journal(const RunLayout& layout) {
  auto remains = salvage_journal(layout.journal());
  auto unreadable = std::move(remains.unreadable);
  auto mended = mend_journal(std::move(remains),
                             [&](const CheckpointId& id) { return path_exists(layout.checkpoint(id)); });
  const auto place = free_place_for(layout, layout.journal());
  try {
    write_journal(place, mended.events);
  } catch (const StorageError&) {
    std::error_code ignored;
    fs::remove_all(place, ignored);
    throw;
  }
  swap_places(layout.journal(), place);
  return {place, std::move(unreadable), std::move(mended.losses)};
}

std::vector<fs::path> find_unlisted_checkpoints(const RunLayout& layout, const RunState& state) {
  auto paths = list_directory(layout.checkpoints());
  std::erase_if(paths, [&](const fs::path& path) {
    const auto id = RunLayout::checkpoint_at(path);
    return !id || !is_orphan(state, *id);
  });
  return paths;
}

void give_up_damaged_checkpoints(const RunLayout& layout, RunHealth& health) {
  std::vector<Event> events;
  for (const auto& [checkpoint, holders, damage] : health.damaged_checkpoints) {
    // First, since once the journal has let go of it, a session would delete it.
    if (const auto path = layout.checkpoint(checkpoint.id); path_exists(path)) set_aside_path(layout, path);
    for (const auto holder : holders) {
      events.push_back({.time = health.state.run.last_event_at,
                        .body = CheckpointDropped{holder, checkpoint.id, DropReason::damaged}});
    }
  }
  if (events.empty()) return;
  const auto journal = make_rocksdb_store(layout.journal());
  journal->open();
  journal->write(record_events(health.state, events), /*sync=*/true);
}

}  // namespace perdure
