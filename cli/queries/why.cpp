#include <ostream>

#include "cli/queries/commands.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/views/text.hpp"
#include "cli/why/storyteller.hpp"
#include "storage/journal.hpp"

namespace perdure {

void show_why(const WhyOptions& options, std::ostream& out) {
  StoredRun run(options.directory);
  const auto id = run.trial(options.trial).id;
  TrialNotes notes;
  for_each_event(run.journal(), 0, [&](const Event& event) {
    if (trial_of(event) == id) notes.observe(event);
  });
  const auto story = tell_story(Backdrop(run.state(), run.live(), options.directory), notes, id);
  out << (options.json ? json_text(story_json(story)) + "\n" : story_text(story));
}

}  // namespace perdure
