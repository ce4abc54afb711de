#include "cli/agent/membership.hpp"

#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "cli/agent/absence.hpp"
#include "cli/exit_status.hpp"
#include "cli/views/phrases.hpp"

namespace perdure {
namespace {

using cluster::Disconnection;
using cluster::LinkClock;

Departure at_the_end_of_the_run() {
  return {.words = "The run is finished.", .run_is_over = true};
}

Departure after_refusal(const Disconnection& why) {
  if (why.kind == Disconnection::Kind::turned_away) {
    return {
        exit_bad_input,
        fmt::format("the head turned this agent away: {}. If both agents are meant, give this one another "
                    "--name.",
                    why.detail)};
  }
  return {exit_bad_input,
          fmt::format("cannot join the head at {}. Use the join file that the run has now, and the release "
                      "of Perdure that its head runs.",
                      why.detail)};
}

}  // namespace

Membership::Membership(MembershipOptions options)
    : options_(std::move(options)),
      uplink_({.read_join_file = options_.join_source,
               .run_id = options_.run_id,
               .greeting = options_.greeting,
               .welcomed =
                   [this](const Welcome& welcome, const std::string& own_host) {
                     inbox_.post([this, welcome, own_host] { on_welcome({welcome, own_host}); });
                   },
               .disconnected =
                   [this](const Disconnection& why) { inbox_.post([this, why] { on_disconnection(why); }); },
               .bade_farewell = [this] { inbox_.post([this] { leave(at_the_end_of_the_run()); }); }}) {}

Departure Membership::serve() {
  while (!departure_ || node_) {
    inbox_.run_one(std::chrono::seconds(1));
    if (departure_) continue;
    if (invitation_ && !absent_since_) take_up_invitation();
    // A node keeps this watch itself.
    if (!node_ && absent_since_ && LinkClock::now() - *absent_since_ > options_.head_timeout)
      leave(for_want_of_a_head());
  }
  return *departure_;
}

void Membership::interrupt(bool at_once) {
  inbox_.post([this, at_once] { on_interrupt(at_once); });
  // The main thread may be waiting for files.
  if (at_once || !has_node_) uplink_.close();
}

void Membership::on_welcome(Invitation invitation) {
  options_.say(fmt::format("{} as node {}.", has_joined_ ? "Joined again" : "Joined the run",
                           invitation.welcome.node));
  has_joined_ = true;
  absent_since_.reset();
  last_absence_.reset();
  options_.head_timeout = invitation.welcome.cluster.head_timeout;
  invitation_ = std::move(invitation);
}

void Membership::on_disconnection(const Disconnection& why) {
  if (departure_) return;
  const auto now = LinkClock::now();
  if (!absent_since_) absent_since_ = now;
  const bool is_news = !last_absence_ || last_absence_->kind != why.kind;
  if (is_news) same_absence_since_ = now;
  last_absence_ = why;

  switch (judge_absence(why.kind, now - same_absence_since_, has_joined_)) {
    case AbsenceVerdict::refused:
      return leave(after_refusal(why));
    case AbsenceVerdict::abandoned:
      return leave({exit_interrupted, "Leaving, since " + why.detail + "."});
    case AbsenceVerdict::finished:
      return leave(at_the_end_of_the_run());
    case AbsenceVerdict::wait:
      if (!is_news) return;
      const bool is_lost = why.kind == Disconnection::Kind::lost;
      options_.say(fmt::format("{} ({}).", is_lost ? "Lost the head" : "Waiting for the head", why.detail));
  }
}

void Membership::on_node_end(const NodeEnd& end) {
  const bool may_send_logs =
      end.reason == NodeEnd::Reason::drained ||
      (end.reason == NodeEnd::Reason::stopped && (!departure_ || departure_->run_is_over));
  // Otherwise nothing must hold up the end of its processes.
  if (!may_send_logs) uplink_.close();
  node_.reset();
  has_node_ = false;
  if (end.reason == NodeEnd::Reason::failed) leave({exit_internal_failure, end.problem});
  if (after_draining_ && after_draining_->exit_status == 0 && end.killed > 0) {
    leave({exit_interrupted, fmt::format("The head did not answer, so {} ended without a checkpoint.",
                                         counted(end.killed, "process", "es"))});
  }
  if (after_draining_) leave(*after_draining_);
  if (end.reason == NodeEnd::Reason::head_gone) leave(for_want_of_a_head());
}

void Membership::on_interrupt(bool at_once) {
  if (at_once) return leave({exit_interrupted, "Stopped at once."});
  drain({.words = has_joined_ ? "Drained." : "Stopped waiting."});
}

void Membership::drain(Departure departure) {
  if (!node_) return leave(std::move(departure));
  if (after_draining_) return;
  options_.say("Draining: trials checkpoint and move. Ctrl-C stops at once.");
  after_draining_ = std::move(departure);
  node_->tree().drain();
}

void Membership::take_up_invitation() {
  try {
    if (node_) {
      if (is_starting_afresh_) return;
      if (node_->suits(invitation_->welcome)) return invitation_.reset();
      options_.say("The run's settings or folders have changed, so this node starts afresh.");
      is_starting_afresh_ = true;
      return node_->tree().stop();
    }
    node_.emplace(AgentNodeOptions{
        .flags = options_.flags,
        .welcome = invitation_->welcome,
        .address = options_.flags.address.value_or(invitation_->own_host),
        .work_directory = options_.work_directory,
        .run_tag = options_.run_tag,
        .uplink = uplink_,
        .say = options_.say,
        .on_end = [this](const NodeEnd& end) { inbox_.post([this, end] { on_node_end(end); }); }});
    has_node_ = true;
    is_starting_afresh_ = false;
    invitation_.reset();
  } catch (const cluster::HeadUnreachable&) {
    // The invitation stands, and is tried again.
  } catch (const InputError& error) {
    // Trials that run have all they need, so they may checkpoint first.
    invitation_.reset();
    drain({exit_bad_input, fmt::format("no trial can start on this machine: {}", error.what())});
  } catch (const StorageError& error) {
    leave({error.no_space() ? exit_interrupted : exit_internal_failure, error.what()});
  }
}

void Membership::leave(Departure departure) {
  if (departure_) return;
  departure_ = std::move(departure);
  if (node_) node_->tree().stop();
}

Departure Membership::for_want_of_a_head() const {
  return {exit_interrupted,
          fmt::format("The head has been away for longer than cluster.head_timeout{}. Leaving.",
                      last_absence_ ? " (" + last_absence_->detail + ")" : "")};
}

}  // namespace perdure
