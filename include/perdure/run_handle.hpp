#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <perdure/experiment.hpp>
#include <perdure/resume.hpp>
#include <perdure/run_state.hpp>
#include <perdure/session_end.hpp>

namespace caf {
class actor_system;
}

namespace perdure {

struct Session;
struct World;

/// One run, real (`LocalRun`) or simulated (`SimulatedRun`), through any number of sessions.
///
/// Any thread may call it, and so may its own callbacks, `start` excepted. Callbacks come from an actor, one
/// at a time, and must not block.
class RunHandle {
 public:
  RunHandle(const RunHandle&) = delete;
  RunHandle& operator=(const RunHandle&) = delete;
  virtual ~RunHandle();

  /// The subscriber sees each later event once, in order, after it has committed; the last events of a
  /// session that was killed come when the next one starts. Power loss may take back reports that it has
  /// seen, and their numbers are then used again.
  void subscribe(std::function<void(const Event&)> subscriber);

  /// The subscriber is told when each session ends.
  void subscribe_to_end(std::function<void(const SessionEnd&)> subscriber);

  /// Begins a session: the first, or one that continues the run. Throws InputError if the settings are wrong
  /// or a session is under way.
  void start(const Resume& resume = {});

  /// For later sessions; `start` refuses a change that would make the run's history meaningless.
  void change_settings(Settings settings);

  /// Asks for a trial with these parameters, beyond `num_samples` and ahead of the searcher's. It is safe
  /// once its `TrialCreated` is seen. False if no session is under way.
  bool add_trial(Json params);

  /// Lets an experiment with `keep_open` end when its trials have.
  void close();

  /// Ends the session that is under way or starting, letting trials checkpoint first unless `at_once`.
  void interrupt(bool at_once = false);

  /// Pauses, stops or retries a trial, or pauses or stops the run. False if no session is under way.
  /// `on_answer` is called once what the order changes is in the journal, unless the session ends first.
  bool steer(UserOrder order, std::function<void(const OrderAnswer&)> on_answer = {});

  /// Kills one actor, which the supervisor then restarts. `index` is a trial's id or a node's number.
  void crash_actor(Role role, std::uint64_t index = 0);

  [[nodiscard]] bool running() const;

  /// Of the last session that has ended.
  [[nodiscard]] std::optional<SessionEnd> last_end() const;

  /// A copy, as of the last event.
  [[nodiscard]] RunState state() const;

 protected:
  explicit RunHandle(Experiment experiment);

  virtual void start_session(const Resume& resume) = 0;
  virtual void before_crash(Role /*role*/) {}

  [[nodiscard]] Experiment experiment() const;

  /// Says that the journal holds this and no more, between sessions.
  void rewind_to(const RunState& state);

  /// A session of the checked experiment, whose callbacks lead to this handle. `previous` is the definition
  /// in the run's journal, or null.
  [[nodiscard]] Session prepare_session(const Resume& resume, const Definition* previous);
  void spawn_session(caf::actor_system& system, const World& world, Session session);

  /// Ends the session for this handle at once; what its actors say while they wind up is ignored.
  void abandon_session(const SessionEnd& end);

  /// Blocks until no session is under way.
  void await_end() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace perdure
