#include <condition_variable>
#include <mutex>
#include <perdure/run_handle.hpp>

#include "actors/tree.hpp"
#include "experiment_file/experiment_file.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

/// Holds a searcher from outside to `num_samples`.
class BoundedSearcher final : public Searcher {
 public:
  BoundedSearcher(std::unique_ptr<Searcher> inner, std::int64_t limit)
      : inner_(std::move(inner)), left_(limit) {}

  void observe(const TrialRecord& trial) override {
    if (trial.id >= next_id_) {
      next_id_ = trial.id + 1;
      if (!trial.added && left_ > 0) --left_;
    }
    inner_->observe(trial);
  }

  std::optional<Suggestion> suggest(TrialId trial) override {
    return left_ == 0 ? std::nullopt : inner_->suggest(trial);
  }

  bool is_exhausted() override { return left_ == 0 || inner_->is_exhausted(); }

 private:
  std::unique_ptr<Searcher> inner_;
  std::int64_t left_;  // Negative has no limit.
  TrialId next_id_ = 0;
};

/// Copied on writing, so that it can be called with no lock held.
template <class Argument>
using Subscribers = std::shared_ptr<const std::vector<std::function<void(const Argument&)>>>;

template <class Argument>
void add_subscriber(Subscribers<Argument>& subscribers, std::function<void(const Argument&)> subscriber) {
  auto more = subscribers ? *subscribers : std::vector<std::function<void(const Argument&)>>();
  more.push_back(std::move(subscriber));
  subscribers = std::make_shared<const decltype(more)>(std::move(more));
}

template <class Argument>
void notify(const Subscribers<Argument>& subscribers, const Argument& argument) {
  if (!subscribers) return;
  for (const auto& subscriber : *subscribers) subscriber(argument);
}

}  // namespace

struct RunHandle::Shared {
  mutable std::mutex mutex;
  mutable std::condition_variable ended;
  Experiment experiment;
  Subscribers<Event> event_subscribers;
  Subscribers<SessionEnd> end_subscribers;
  std::uint64_t session = 0;  // Callbacks of any other session are ignored.
  std::unique_ptr<Tree> tree;
  bool telling_of_end = false;
  bool state_is_current = false;
  RunState state;
  std::optional<SessionEnd> last_end;
  std::optional<std::uint64_t> last_event;   // That subscribers have seen.
  std::optional<Interrupt> early_interrupt;  // It came while the session was starting.

  void on_commit(std::uint64_t from, std::span<const Event> events, const RunState& committed) {
    std::unique_lock lock(mutex);
    if (from != session) return;
    if (std::exchange(state_is_current, true)) {
      for (const auto& event : events) apply(state, event);
    } else {
      state = committed;
    }
    last_event = committed.run.events;
    const auto subscribers = event_subscribers;
    lock.unlock();
    for (const auto& event : events) notify(subscribers, event);
  }

  void on_end(std::uint64_t from, const SessionEnd& end) {
    std::unique_lock lock(mutex);
    if (from != session || !tree) return;
    ++session;
    tree.reset();
    last_end = end;
    telling_of_end = true;
    const auto subscribers = end_subscribers;
    lock.unlock();
    try {
      notify(subscribers, end);
    } catch (...) {
      // The session is over, so nothing is left to fail; and those who wait for its end must still wake.
    }
    lock.lock();
    telling_of_end = false;
    ended.notify_all();
  }

  void on_answer(std::uint64_t from, const OrderAnswer& answer,
                 const std::function<void(const OrderAnswer&)>& giver) const {
    std::unique_lock lock(mutex);
    if (from != session) return;
    lock.unlock();
    try {
      giver(answer);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the supervisor calls this, and the order stands.
    }
  }

  template <class Order>
  bool tell_tree(Order order) {
    const std::scoped_lock lock(mutex);
    if (tree) order(*tree);
    return tree != nullptr;
  }
};

RunHandle::RunHandle(Experiment experiment) : shared_(std::make_shared<Shared>()) {
  shared_->experiment = std::move(experiment);
}

RunHandle::~RunHandle() {
  const std::scoped_lock lock(shared_->mutex);
  ++shared_->session;
  shared_->tree.reset();
}

void RunHandle::subscribe(std::function<void(const Event&)> subscriber) {
  const std::scoped_lock lock(shared_->mutex);
  add_subscriber(shared_->event_subscribers, std::move(subscriber));
}

void RunHandle::subscribe_to_end(std::function<void(const SessionEnd&)> subscriber) {
  const std::scoped_lock lock(shared_->mutex);
  add_subscriber(shared_->end_subscribers, std::move(subscriber));
}

void RunHandle::start(const Resume& resume) {
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->early_interrupt.reset();
  }
  start_session(resume);
}

void RunHandle::rewind_to(const RunState& state) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->last_event && *shared_->last_event <= state.run.events) return;
  shared_->state = state;
  shared_->last_event = state.run.events;
}

void RunHandle::change_settings(Settings settings) {
  const std::scoped_lock lock(shared_->mutex);
  shared_->experiment.settings = std::move(settings);
}

bool RunHandle::add_trial(Json params) {
  if (!params.is_object()) throw InputError("add_trial takes a map of parameters, such as {{\"lr\", 0.1}}.");
  return shared_->tell_tree([&](Tree& tree) { tree.add_trial(finite_json(std::move(params))); });
}

void RunHandle::close() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->experiment.keep_open = false;
  if (shared_->tree) shared_->tree->close();
}

void RunHandle::interrupt(bool at_once) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->tree) return shared_->tree->interrupt(at_once);
  if (!shared_->early_interrupt || at_once) shared_->early_interrupt = Interrupt{at_once};
}

bool RunHandle::steer(UserOrder order, std::function<void(const OrderAnswer&)> on_answer) {
  return shared_->tell_tree([&](Tree& tree) {
    tree.steer(order, [weak = std::weak_ptr(shared_), from = shared_->session,
                       on_answer](const OrderAnswer& answer) {
      if (const auto shared = weak.lock(); shared && on_answer) shared->on_answer(from, answer, on_answer);
    });
  });
}

void RunHandle::crash_actor(Role role, std::uint64_t index) {
  before_crash(role);
  shared_->tell_tree([&](Tree& tree) { tree.crash(role, index); });
}

bool RunHandle::running() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->tree != nullptr;
}

std::optional<SessionEnd> RunHandle::last_end() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->last_end;
}

RunState RunHandle::state() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->state;
}

Experiment RunHandle::experiment() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->experiment;
}

Session RunHandle::prepare_session(const Resume& resume, const Definition* previous) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->tree) throw InputError("the run is under way. Wait for it to end before starting it again.");
  const auto& experiment = shared_->experiment;
  check_settings(experiment.settings);
  Session session{.definition = {.settings = experiment.settings},
                  .resume = resume,
                  .last_event_seen = shared_->last_event,
                  .make_scheduler = experiment.make_scheduler,
                  .gpu_peak_of = experiment.gpu_peak_of};
  if (previous != nullptr) check_changes(*previous, session.definition);
  if (experiment.make_searcher) {
    session.make_searcher = [make = experiment.make_searcher, limit = experiment.settings.num_samples] {
      return std::make_unique<BoundedSearcher>(make(), limit);
    };
  }
  session.on_commit = [shared = shared_, from = shared_->session](auto events, const auto& state) {
    shared->on_commit(from, events, state);
  };
  session.on_end = [shared = shared_, from = shared_->session](const auto& end) {
    shared->on_end(from, end);
  };
  return session;
}

void RunHandle::spawn_session(caf::actor_system& system, const World& world, Session session) {
  // Held while the tree is made, so that its first callback finds it here.
  const std::scoped_lock lock(shared_->mutex);
  shared_->state_is_current = false;
  session.keep_open = shared_->experiment.keep_open;
  shared_->tree = std::make_unique<Tree>(system, world, std::move(session));
  if (shared_->early_interrupt) shared_->tree->interrupt(shared_->early_interrupt->at_once);
}

void RunHandle::abandon_session(const SessionEnd& end) {
  std::unique_lock lock(shared_->mutex);
  const auto current = shared_->session;
  lock.unlock();
  shared_->on_end(current, end);
}

void RunHandle::await_end() const {
  std::unique_lock lock(shared_->mutex);
  shared_->ended.wait(lock, [this] { return !shared_->tree && !shared_->telling_of_end; });
}

}  // namespace perdure
