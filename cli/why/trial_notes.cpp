#include "cli/why/trial_notes.hpp"

#include <fmt/format.h>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "messages/layout.hpp"

namespace perdure {
namespace {

constexpr std::size_t longest_note = 400;

std::string because(std::string_view detail) {
  return detail.empty() ? "." : fmt::format(": {}.", shorten(printable(detail), longest_note));
}

template <class Unremarkable>
std::string note_on(const Unremarkable&) {
  return {};
}

std::string note_on(const TrialCreated& created) {
  return created.added ? "The host program added it." : "The searcher chose its parameters.";
}

std::string note_on(const TrialWoken& woken) {
  if (!woken.clone) return "The scheduler woke it" + because(woken.detail);
  const auto& [source, params] = *woken.clone;
  return fmt::format("The scheduler made it a clone of trial {} at that one's step {}, with {}{}",
                     source.id.trial, source.step, pairs_text(params, longest_note), because(woken.detail));
}

std::string note_on(const TrialSteered& steered) {
  if (steered.verb == OrderVerb::retry) return "Its pause was taken back.";
  return fmt::format("The user told it to {}.", name_of(steered.verb));
}

std::string note_on(const TrialStopped& stopped) {
  return "It was stopped between attempts" + because(stopped.stop.detail);
}

std::string note_on(const TrialReopened& reopened) {
  return reopened.from_scratch ? "It was started over, without its checkpoints and results."
                               : "It was opened again, with a fresh failure budget.";
}

std::string note_on(const CheckpointDropped& drop) {
  if (drop.reason != DropReason::damaged) return {};
  return fmt::format("Its checkpoint {} was found damaged, and was set aside.",
                     RunLayout::name(drop.checkpoint));
}

std::string note_on(const AttemptAdopted& adoption) {
  return fmt::format("The head came back after {}, and took the attempt over from its agents.",
                     duration_text(adoption.idle));
}

std::string note_on(const AttemptRecalled&) {
  return "Its node began to drain, so it was told to checkpoint and move.";
}

std::string note_on(const StartedFresh& start) {
  return "It had no warm start" + because(start.reason);
}

std::string note_on(const AttemptStalled& stall) {
  return "It stalled" + because(stall.detail);
}

}  // namespace

void TrialNotes::observe(const Event& event) {
  const auto trial = trial_of(event);
  if (!trial) return;
  if (std::holds_alternative<AttemptStarted>(event.body) || std::holds_alternative<AttemptEnded>(event.body))
    ++diaries_[*trial].phase;
  auto text = std::visit([](const auto& body) { return note_on(body); }, event.body);
  if (text.empty()) return;
  auto& diary = diaries_[*trial];
  diary.notes.push_back({event.time, diary.phase, std::move(text)});
}

std::span<const TrialNote> TrialNotes::of(TrialId trial) const {
  const auto diary = diaries_.find(trial);
  return diary != diaries_.end() ? diary->second.notes : std::span<const TrialNote>();
}

}  // namespace perdure
