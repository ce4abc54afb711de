#pragma once

#include <perdure/resume.hpp>
#include <perdure/run_state.hpp>
#include <vector>

// How a run is picked up again, whatever ended its last session.
namespace perdure {

/// Whether a host program started the run. Only that program has the run's code, so only it can continue it.
inline bool is_embedded(const Definition& definition) {
  return definition.source.file.empty();
}

/// Whether the limit that stopped a trial has been raised, to no effect.
bool lacks_a_checkpoint_to_train_on(const Settings& settings, const TrialEntry& entry);

/// Ends the attempts that a dead runtime left open, as of the last thing it journalled. Applying these shows
/// a dead run as a resume will find it, unless agents come back with some of them.
std::vector<Event> close_open_attempts(const RunState& state);

/// The events that begin a session. Expects no attempt to be open but those that it adopts.
std::vector<Event> open_session(const RunState& state, const Definition& definition, const Resume& resume,
                                Time now);

}  // namespace perdure
