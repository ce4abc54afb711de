#include "cli/run/local_session.hpp"

#include <future>

#include "actors/tree.hpp"
#include "cli/views/phrases.hpp"
#include "host/survivors.hpp"
#include "runtime/local_world.hpp"

namespace perdure {
namespace {

class Attachment {
 public:
  Attachment(Interposer& interposer, const World& real, SessionControls controls)
      : interposer_(interposer), world_(interposer.attach(real, std::move(controls))) {}
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { interposer_.detach(); }

  [[nodiscard]] const World& world() const { return world_; }

 private:
  Interposer& interposer_;
  World world_;
};

/// The tree is a future because its actors run before its constructor has returned.
SessionControls controls_of(Console& console, const std::shared_future<Tree*>& tree) {
  return {
      .console = &console,
      .interrupt = [tree](bool at_once) { tree.get()->interrupt(at_once); },
      .crash = [tree](Role role, std::uint64_t index) { tree.get()->crash(role, index); },
      .steer = [tree](UserOrder order, auto on_answer) { tree.get()->steer(order, std::move(on_answer)); },
      .inspect = [tree](auto look) { tree.get()->inspect(std::move(look)); }};
}

}  // namespace

SessionEnd run_local_session(const LocalSetup& setup, LocalMachine machine, Session session,
                             const RunLock& lock) {
  if (const auto killed = kill_survivors(lock.run_tag()); killed > 0) {
    setup.out << "Ended " << counted(killed, "process", "es") << " that the last session left behind.\n";
  }
  Console console(setup.out);
  session.on_commit = [&](std::span<const Event> events, const RunState& state) {
    console.print(setup.describe(events, state));
    setup.interposer.on_commit(events, state);
  };
  session.on_end = [&](const SessionEnd& end) { console.finish(end); };

  // No handler blocks, so one thread keeps up, and a message passes between actors without waking another.
  const auto system = make_actor_system(1);
  LocalWorld real({.layout = setup.layout,
                   .working_directory = std::filesystem::path(session.definition.source.file).parent_path(),
                   .keeper = setup.keeper,
                   .machine = std::move(machine),
                   .run_tag = lock.run_tag(),
                   .fence = lock.fence()});
  std::promise<Tree*> planted;
  // Outlives the attachment, whose threads may use the controls.
  std::optional<Tree> tree;
  const Attachment attachment(setup.interposer, real.world(), controls_of(console, planted.get_future()));
  planted.set_value(&tree.emplace(*system, attachment.world(), std::move(session)));
  const SignalWatcher signals([&](bool at_once) { tree->interrupt(at_once); }, setup.signallers,
                              setup.on_signal);
  setup.interposer.on_start();
  return console.print_until_finished();
}

}  // namespace perdure
