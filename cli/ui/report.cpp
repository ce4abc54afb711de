#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <ostream>
#include <perdure/input_error.hpp>

#include "cli/ui/commands.hpp"
#include "cli/ui/page_curves.hpp"
#include "cli/ui/page_data.hpp"
#include "cli/ui/page_html.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "host/wall_time.hpp"
#include "messages/bytes.hpp"
#include "messages/json.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

constexpr std::size_t log_bytes_in_report = std::size_t{16} << 10U;
/// So that a report of a large run can still be sent. The run's own metric is always in it.
constexpr std::size_t budget_for_logs = 4 * mebibyte;
constexpr std::size_t budget_for_curves = 4 * mebibyte;

/// The best few, then those that failed, and then the rest from best to worst.
std::vector<TrialId> by_interest(const RunState& state) {
  constexpr std::size_t leaders = 10;
  std::vector<std::size_t> ranks(state.trials.size(), state.trials.size() + leaders);
  std::size_t next_rank = 0;
  for (const auto& [entry, score] : best_trials(state, state.trials.size()))
    ranks[entry->record.id] = next_rank++;
  std::vector<TrialId> ids;
  for (const auto& [trial, checkpoints] : state.trials) {
    ids.push_back(trial.id);
    if (has_failed(trial.state)) ranks[trial.id] = std::min(ranks[trial.id], leaders);
  }
  std::ranges::stable_sort(ids, {}, [&](TrialId id) { return ranks[id]; });
  return ids;
}

std::string embedded_pages(const FollowedRun& run, bool with_logs) {
  const Backdrop backdrop(run.state(), run.stored().live(), run.directory_as_typed());
  std::vector<std::string> pages(run.state().trials.size());
  std::size_t spent = 0;
  for (const auto id : by_interest(run.state())) {
    const auto page =
        trial_page_json(run, backdrop, id, with_logs && spent < budget_for_logs ? log_bytes_in_report : 0);
    if (page["log"].is_string()) spent += page["log"].get_ref<const std::string&>().size();
    pages[id] = dump(page);
  }
  return fmt::format("[{}]", fmt::join(pages, ","));
}

std::string embedded_curves(const FollowedRun& run) {
  std::vector<std::string> pairs;
  std::size_t spent = 0;
  for (const auto& key : numeric_keys(run)) {
    if (spent > budget_for_curves) break;
    spent += pairs.emplace_back(dump(Json::array({key, curves_json(run, key, 0)}))).size();
  }
  return fmt::format("[{}]", fmt::join(pairs, ","));
}

void check_replaceable(const std::filesystem::path& file) {
  std::error_code error;
  if (!path_exists(file) || (is_regular_file(file, error) && is_empty(file, error))) return;
  std::string opening(page_opening.size(), '\0');
  if (is_regular_file(file, error))
    std::ifstream(file).read(opening.data(), static_cast<std::streamsize>(opening.size()));
  if (opening == page_opening) return;
  throw InputError(fmt::format("{} exists, and is not a report. Name another file with --out.",
                               shell_quote(file.native())));
}

}  // namespace

void write_report(const ReportOptions& options, std::ostream& out) {
  const FollowedRun run(options.directory, ReportHistory::Keep::reports);
  const auto file = options.file.value_or(run.stored().layout().root().filename() += ".html");
  const auto draft = fmt::format("{}.{}.new", file.native(), ::getpid());
  try {
    check_replaceable(file);
    const auto html = page_html(fmt::format(
        R"({{"written":{},"run":{},"curves":{},"pages":{}}})", seconds_of(wall_time().time_since_epoch()),
        dump(run_json(run, 0)), embedded_curves(run), embedded_pages(run, !options.no_logs)));
    overwrite_file(draft, html);
    move_path(draft, file);
    out << fmt::format(
        "Wrote {} ({}).{}\n", shell_quote(file.native()), bytes_text(html.size()),
        options.no_logs ? "" : " It holds the ends of the trials' logs; --no-logs leaves them out.");
  } catch (const FileError& error) {
    ::unlink(draft.c_str());
    throw InputError(fmt::format("cannot write {}: {}. Name another file with --out.",
                                 shell_quote(file.native()), error.code().message()));
  }
}

}  // namespace perdure
