#include "cli/views/status.hpp"

#include <ostream>

#include "cli/queries/commands.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/views/json_views.hpp"

namespace perdure {

void show_status(const StatusOptions& options, std::ostream& out) {
  const StoredRun run(options.directory);
  run.warn_of_lost_end();
  if (options.json) {
    write_status_json(run.state(), run.live(), run.layout(), out);
  } else {
    out << status_text(run.state(), run.live(), options.directory);
  }
}

}  // namespace perdure
