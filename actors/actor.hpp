#pragma once

#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <caf/typed_response_promise.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "actors/context.hpp"
#include "messages/interfaces.hpp"

// What every actor needs from CAF. The calls that differ between CAF's versions are all here.
namespace perdure {

template <class Response>
using Promise = caf::typed_response_promise<Response>;

/// Why an actor went down, or nothing if it finished.
inline std::optional<std::string> failure_of(const caf::down_msg& down) {
  if (!down.reason) return std::nullopt;
  const auto& context = down.reason.context();
  return context.match_elements<std::string>() ? context.get_as<std::string>(0) : "it was killed";
}

/// The base of an actor's state and behaviour. `Derived` has a method `start()`, and a method `on(Message)`
/// or `on(Message, Promise<Response>)` for each message of the interface.
template <class Derived, class Handle, class Surroundings = Context>
class Actor {
 public:
  using Self = typename Handle::pointer;
  using Setup = std::pair<Self, std::shared_ptr<const Surroundings>>;

  template <class... Arguments>
  static Handle spawn(caf::actor_system& system, std::shared_ptr<const Surroundings> context,
                      const Arguments&... arguments) {
    const auto begin = [arguments...](Self self, std::shared_ptr<const Surroundings> shared) ->
        typename Handle::behavior_type {
          // CAF's own handler prints.
          self->set_exception_handler(describe_exception);
          auto actor = std::make_shared<Derived>(Setup{self, std::move(shared)}, arguments...);
          actor->start();
          return behaviour(actor, typename Handle::signatures{});
        };
    // As an argument and not a capture: given no arguments at all, CAF dereferences a null pointer.
    return system.spawn(begin, std::move(context));
  }

  void on(const Continuation& continuation) { continuation.run(); }

 protected:
  [[nodiscard]] const auto& world() const { return context_->world; }
  [[nodiscard]] const auto& session() const { return context_->session; }
  [[nodiscard]] const Settings& settings() const { return context_->session.definition.settings; }
  [[nodiscard]] const std::shared_ptr<const Surroundings>& context() const { return context_; }
  [[nodiscard]] Time now() const { return world().clock.now(); }
  [[nodiscard]] Self self() const { return self_; }
  [[nodiscard]] Handle handle() const { return caf::actor_cast<Handle>(self_); }

  template <class Sender>
  [[nodiscard]] Sender sender() const {
    return caf::actor_cast<Sender>(self_->current_sender());
  }

  template <class Body>
  [[nodiscard]] Event stamped(Body body) const {
    return {.time = now(), .body = std::move(body)};
  }

  template <class Receiver, class Message>
  void tell(const Receiver& receiver, Message message) {
    self_->send(receiver, std::move(message));
  }

  /// Has no timeout and no error path: an actor only asks those whose failure restarts it too.
  template <class Receiver, class Message, class Then>
  void ask(const Receiver& receiver, Message message, Then then) {
    self_->request(receiver, caf::infinite, std::move(message)).then(std::move(then), [](caf::error&) {});
  }

  /// Calls `Derived::on_alarm()` at `time`, unless an earlier alarm is set; `on_alarm` then sets this one
  /// again.
  void wake_at(Time time) {
    if (alarm_ && *alarm_ <= time) return;
    alarm_ = time;
    // CAF counts in nanoseconds, which a limit of centuries would overflow.
    const auto delay = std::clamp<Duration>(time - now(), Duration::zero(), std::chrono::hours(24));
    self_->delayed_send(self_, delay, Continuation{[this, time] {
                          if (alarm_ != time) return;
                          alarm_.reset();
                          static_cast<Derived*>(this)->on_alarm();
                        }});
  }

  /// Runs `work` on the executor, where it must not touch the actor. Back in the actor, `done` gets its
  /// result, or `failed` its exception.
  template <class Work, class Done>
  void offload(Executor::Lane lane, Work work, Done done, std::function<void(std::exception_ptr)> failed) {
    world().executor.post(lane, [send = sender_to(handle()), work = std::move(work), done = std::move(done),
                                 failed = std::move(failed)]() mutable {
      try {
        send(Continuation{[done = std::move(done), result = work()]() mutable { done(std::move(result)); }});
      } catch (...) {
        send(Continuation{[failed = std::move(failed), error = std::current_exception()] { failed(error); }});
      }
    });
  }

 private:
  friend Derived;
  explicit Actor(Setup setup) : self_(setup.first), context_(std::move(setup.second)) {}

  static caf::error describe_exception(caf::scheduled_actor*, std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
      return caf::make_error(caf::sec::runtime_error, std::string(error.what()));
    } catch (...) {
      return caf::make_error(caf::sec::runtime_error, std::string("an unknown exception"));
    }
  }

  template <class Message>
  static auto handler(std::shared_ptr<Derived> actor,
                      caf::typed_mpi<caf::detail::type_list<Message>, caf::output_tuple<void>>) {
    return [actor = std::move(actor)](Message& message) { actor->on(std::move(message)); };
  }

  template <class Message, class Response>
    requires(!std::is_void_v<Response>)
  static auto handler(std::shared_ptr<Derived> actor,
                      caf::typed_mpi<caf::detail::type_list<Message>, caf::output_tuple<Response>>) {
    return [actor = std::move(actor)](Message& message) {
      // Making a promise takes the sender out of the message, where `sender` would look for it.
      auto from = actor->self_->current_sender();
      auto promise = actor->self_->template make_response_promise<Response>();
      actor->self_->current_sender() = std::move(from);
      actor->on(std::move(message), promise);
      return promise;
    };
  }

  template <class... Signatures>
  static typename Handle::behavior_type behaviour(const std::shared_ptr<Derived>& actor,
                                                  caf::detail::type_list<Signatures...>) {
    return {handler(actor, Signatures{})...};
  }

  Self self_;
  std::shared_ptr<const Surroundings> context_;
  std::optional<Time> alarm_;
};

}  // namespace perdure
