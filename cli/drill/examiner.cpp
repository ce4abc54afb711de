#include "cli/drill/examiner.hpp"

#include <fmt/format.h>

#include <csignal>

#include "cli/views/phrases.hpp"
#include "messages/json.hpp"

namespace perdure::drill {
namespace {

/// With no grace at all, lines already printed are dropped, and with them all word of how far it got.
constexpr Duration kill_but_hear_out{1};

Json flat_metrics(const Json& metrics) {
  auto flat = Json::object();
  for (const auto& [key, value] : flatten(metrics)) flat[key] = *value;
  return flat;
}

}  // namespace

Examiner::Examiner(const Course& course, LauncherOptions options)
    : last_report_(course.last_report),
      enough_reports_(course.enough_reports.value_or(course.last_report)),
      kills_(course.kills.begin(), course.kills.end()),
      options_(std::move(options)) {
  options_.lockstep = true;
  options_.watch_memory_closely = true;
}

World Examiner::attach(const World& real, SessionControls controls) {
  controls_ = std::move(controls);
  launcher_ = make_process_launcher(options_);
  const auto& node = real.nodes.front();
  const LocalNode examined{*this, node.devices, node.layout, node.working_directory};
  return {real.clock, real.executor, real.journal, real.checkpoints, real.link, {examined}};
}

void Examiner::on_commit(std::span<const Event> events, const RunState& state) {
  const std::scoped_lock lock(mutex_);
  for (auto& attempt : trace_.attempts) {
    const auto& record = state.trials.front().record.attempts.at(attempt.number - 1);
    attempt.gpu_peak = record.gpu_memory.level.peak;
  }
  for (const auto& event : events) {
    const auto* end = std::get_if<AttemptEnded>(&event.body);
    if (end == nullptr || !end->setback || trace_.failure || trace_.cut_short) continue;
    trace_.failure = end->detail;
    controls_.interrupt(/*at_once=*/true);
  }
}

void Examiner::start(ProcessSpec spec, Listener listener) {
  const std::scoped_lock lock(mutex_);
  if (spec.key.rank > 0) {
    listener = [this, worker = std::move(listener)](ProcessEvent event) {
      excuse_if_killed(event);
      worker(std::move(event));
    };
  } else if (!trace_.failure && !trace_.cut_short) {
    // A retry may get under way before the interruption does, and is then no part of the course.
    prints_ = !spec.parse.empty();
    ranks_ = spec.world_size;
    killed_ = false;
    if (!prints_) reports_ = spec.step;
    trace_.attempts.push_back({.from_step = spec.step, .number = spec.key.attempt});
    listener = [this, worker = std::move(listener)](ProcessEvent event) {
      record(event);
      worker(std::move(event));
    };
  }
  launcher_->start(std::move(spec), std::move(listener));
}

void Examiner::record(const ProcessEvent& event) {
  constexpr std::size_t longest_line = 100;
  const std::scoped_lock lock(mutex_);
  auto& attempt = trace_.attempts.back();
  if (std::holds_alternative<Exit>(event.body) && event.key.attempt == attempt.number)
    attempt.host_peak = event.usage.host_peak;
  if (std::holds_alternative<Saved>(event.body) && !attempt.readings.empty())
    attempt.readings.back().saved = true;
  const auto* report = std::get_if<Report>(&event.body);
  if (report == nullptr || trace_.cut_short) return;
  ++reports_;
  if (!first_report_at_) first_report_at_ = std::chrono::steady_clock::now();
  if (killed_) {
    ++attempt.lines_after_kill;
    return;
  }
  const auto step = report->step.value_or(reports_);
  attempt.readings.push_back({step, flat_metrics(report->metrics), report->step.has_value()});
  controls_.console->print({fmt::format("  step {}: {}", step, pairs_text(report->metrics, longest_line))});
}

/// A rank may notice that another has gone before its own kill arrives.
void Examiner::excuse_if_killed(ProcessEvent& event) {
  const std::scoped_lock lock(mutex_);
  if (auto* exit = std::get_if<Exit>(&event.body); exit != nullptr && killed_)
    *exit = {.kind = ExitKind::signalled, .code = SIGKILL, .terminated = true};
}

bool Examiner::has_seen_enough() const {
  constexpr auto patience = std::chrono::seconds(10);
  return reports_ >= last_report_ || (reports_ >= enough_reports_ &&
                                      std::chrono::steady_clock::now() - first_report_at_.value() > patience);
}

void Examiner::reply(const AttemptKey& key, ProcessReply reply) {
  const std::scoped_lock lock(mutex_);
  if (key.rank == 0 && !killed_ && !trace_.attempts.back().readings.empty()) {
    if (!kills_.empty() && reports_ >= kills_.front()) {
      kills_.pop_front();
      killed_ = true;
      controls_.console->print({"  killed"});
      launcher_->terminate(key, prints_ ? kill_but_hear_out : Duration::zero());
      for (std::uint32_t rank = 1; rank < ranks_; ++rank)
        launcher_->terminate({key.trial, key.attempt, rank}, Duration::zero());
    } else if (has_seen_enough()) {
      trace_.cut_short = true;
      // The reply never comes, so the program waits where it is until the session ends it.
      controls_.interrupt(/*at_once=*/true);
      return;
    }
  }
  launcher_->reply(key, std::move(reply));
}

}  // namespace perdure::drill
