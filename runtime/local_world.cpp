#include "runtime/local_world.hpp"

#include "host/thread_pool.hpp"
#include "runtime/fenced_stores.hpp"
#include "runtime/thread_launcher.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/rocksdb_store.hpp"

namespace perdure {

LauncherOptions launcher_options_for(const LocalMachine& machine, std::filesystem::path keeper,
                                     std::uint64_t run_tag) {
  return {.keeper = std::move(keeper),
          .run_tag = run_tag,
          .memory_budget = machine.devices->inventory().memory,
          .registry = machine.registry};
}

LocalWorld::LocalWorld(LocalWorldOptions options)
    : layout_(std::move(options.layout)),
      working_directory_(std::move(options.working_directory)),
      clock_(make_system_clock()),
      machine_(std::move(options.machine)),
      journal_(std::make_unique<FencedJournal>(make_rocksdb_store(layout_.journal()), options.fence)),
      checkpoints_(std::make_unique<FencedCheckpoints>(make_checkpoint_store(layout_), options.fence)),
      executor_(make_thread_pool()) {
  if (!machine_.devices) return;
  launcher_ = options.in_process
                  ? make_thread_launcher(std::move(options.in_process))
                  : make_process_launcher(launcher_options_for(machine_, options.keeper, options.run_tag));
}

World LocalWorld::world() {
  World world{*clock_, *executor_, *journal_, *checkpoints_, link_, {}};
  if (launcher_) world.nodes.push_back({*launcher_, *machine_.devices, layout_, working_directory_});
  return world;
}

}  // namespace perdure
