#pragma once

#include <cstdint>
#include <optional>
#include <perdure/schema/process.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "host/control.hpp"

// The runtime's side of docs/protocol.md, with no input or output of its own.
namespace perdure::host {

using EventBody = decltype(ProcessEvent::body);

/// Its text completes "the trial broke the protocol: ".
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a trial said before a failing exit.
struct StatedFailure {
  std::string summary;
  std::string traceback;
  bool disk_full = false;
  /// Its `errno` is ENOMEM.
  bool out_of_memory = false;
};

/// A program's offer to be a warm parent.
struct WarmOffer {
  pid_t pid = 0;
  /// Its own code.
  std::vector<std::string> files;
  /// Why it cannot be one after all, if it knows of a reason.
  std::string unsafe;
};

/// `own_variables`, which differ from one attempt to the next, invite a `WarmOffer`.
std::string start_message(const ProcessSpec& spec, const NamedTexts& own_variables = {});

/// The two answers to a `WarmOffer`. The second is repeated for each keeper.
std::string offer_declined_message();
std::string keeper_message(const std::vector<std::string>& command, const NamedTexts& env);

/// Throws ProtocolError if a message of this length, whole or not, is too long.
void check_message_size(std::size_t bytes);

/// Checks one trial's messages, and that they come in an order that the protocol allows.
class Conversation {
 public:
  explicit Conversation(const ProcessSpec& spec)
      : may_number_steps_(!spec.parse.empty()), allowance_told_(spec.gpu_allowance) {}

  /// What a listener should hear of this line, if anything. Throws ProtocolError.
  std::optional<EventBody> hear(std::string_view line);

  /// The line that carries the reply; nothing if no request is waiting for one.
  std::optional<std::string> answer(const ProcessReply& reply);

  void invite_offer() { offer_invited_ = true; }
  std::optional<WarmOffer> take_offer() { return std::exchange(offer_, std::nullopt); }

  /// It has sent `ready`, or a request without that.
  [[nodiscard]] bool has_begun() const { return phase_ != Phase::starting; }
  [[nodiscard]] const std::optional<StatedFailure>& failure() const { return failure_; }
  /// What the trial has said of its GPU allocator. The host's figures are left at 0.
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  enum class Phase : std::uint8_t { starting, working, awaiting_reply, saving };

  void hear_offer(const Json& message);
  Ready hear_ready(const Json& message);
  EventBody hear_request(const std::string& type, Json& message);
  void hear_gpu_figures(const Json& message);

  bool may_number_steps_;  // Only a keeper that speaks for a printing program may.
  GpuAllowance allowance_told_;
  Usage usage_;
  Phase phase_ = Phase::starting;
  bool offer_invited_ = false;
  std::optional<WarmOffer> offer_;
  std::optional<StatedFailure> failure_;
};

}  // namespace perdure::host
