#pragma once

#include <functional>
#include <perdure/run_state.hpp>
#include <span>

#include "messages/seams.hpp"

// The journal's format, on top of any JournalStore: an ordered log of events and, written in the same
// batches, the current records that they add up to. Start-up reads only the records, so its cost follows the
// number of trials and not of reports.
//
// Readers throw StorageError if the store fails, and DecodeError if what it holds makes no sense.
namespace perdure {

inline constexpr int journal_format = 1;

class NewerFormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Numbers the events, applies them to the state, and returns the batch that stores both.
std::vector<StoreWrite> record_events(RunState& state, std::span<Event> events);

/// Whether the event has to survive power loss before anyone acts on it.
bool needs_sync(const Event& event);

/// Takes the text of the format record. Throws NewerFormatError.
void check_journal_format(std::string_view format);

/// Nothing if the store holds no run yet. Throws NewerFormatError.
std::optional<Definition> load_definition(JournalStore& store);

/// An empty state if the store holds no run yet. Throws NewerFormatError.
RunState load_state(JournalStore& store);

std::optional<TrialRecord> load_trial(JournalStore& store, TrialId id);

/// As `==`, but a score of NaN equals itself.
bool is_same_trial(const TrialEntry& a, const TrialEntry& b);

/// Visits the events numbered above `after`, in order.
void for_each_event(JournalStore& store, std::uint64_t after, const std::function<void(Event)>& visit);

}  // namespace perdure
