#include "actors/held_process.hpp"

#include "messages/overloaded.hpp"

namespace perdure {
namespace {

/// How long a trial that was told to stop has for its own clean-up.
constexpr Duration exit_grace = std::chrono::seconds(30);

/// An alarm this late shows that the runtime was not running.
constexpr Duration stall_threshold = std::chrono::milliseconds(500);

/// For a request that is already in the socket to reach the worker.
constexpr Duration time_to_hear = std::chrono::milliseconds(250);

}  // namespace

void HeldProcess::note(ProcessEvent event, Time now) {
  silent = false;
  // Time spent waiting for the runtime is not the trial's silence.
  if (!told_to_stop) kill_at.reset();
  if (const auto* transfer = std::get_if<Transfer>(&event.body)) {
    if (!transfer->under_way) expect_news(now);
    return;
  }
  if (event.usage.host_peak > 0) usage = event.usage;
  std::visit(Overloaded{[](Ready&) {}, [](Transfer&) {},
                        [&](Exit& end) {
                          request.reset();
                          kill_at.reset();
                          usage.host_now = 0;
                          gpus.advance(TenancyPhase::left, event.usage, false, end.symptom);
                          exit = std::move(end);
                          exited_at = now;
                        },
                        [&]<class Body>(Body& body) {
                          gpus.advance(TenancyPhase::running, event.usage, std::is_same_v<Body, Report>);
                          ask(event.key, std::move(body));
                        }},
             event.body);
}

void HeldProcess::ask(const AttemptKey& key, decltype(Request::body) body) {
  if (std::holds_alternative<Report>(body)) point = {point.reports + 1, 0};
  if (std::holds_alternative<Log>(body)) ++point.logs;
  request = Request{key, ++sequence, std::move(body), {}, point.reports, point.logs};
}

void HeldProcess::expect_news(Time now) {
  if (told_to_stop) return;
  suspected = false;
  if (hang_timeout) kill_at = now + *hang_timeout;
}

void HeldProcess::expect_exit(Time now) {
  if (!std::exchange(told_to_stop, true)) kill_at = now + exit_grace;
}

HeldProcess::Lapse HeldProcess::take_lapse(Time now) {
  if (!kill_at || now < *kill_at) return Lapse::none;
  // The runtime may itself have been frozen, by Ctrl-Z or a swapping machine, with the trial waiting for it.
  if (now - *kill_at > stall_threshold) {
    suspected = false;
    kill_at = now + (told_to_stop ? exit_grace : hang_timeout.value());
    return Lapse::none;
  }
  if (!std::exchange(suspected, true)) {
    kill_at = now + time_to_hear;
    return Lapse::none;
  }
  kill_at.reset();
  if (hang_is_for_the_head && !told_to_stop) {
    silent = true;
    return Lapse::tell_head;
  }
  hung = !told_to_stop;
  return Lapse::kill;
}

bool HeldProcess::offers_to_save() const {
  const auto offers = Overloaded{[](const Saved&) { return false; },
                                 [](const auto& body) { return body.save != SaveOffer::no; }};
  return request && std::visit(offers, request->body);
}

}  // namespace perdure
