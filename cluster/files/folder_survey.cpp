#include "cluster/files/folder_survey.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cluster/files/cancellation.hpp"
#include "cluster/files/folder_filter.hpp"
#include "host/text.hpp"
#include "messages/bytes.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

class FolderWalk {
 public:
  FolderWalk(const ExperimentFolder& folder, SurveyPatience patience, std::stop_token stop)
      : root_(folder.path),
        limit_(folder.settings.cluster.max_folder_size),
        filter_(folder.path, folder.layout, folder.settings),
        patience_(patience),
        stop_(std::move(stop)) {}

  FolderSurvey run() && {
    visit_children(root_, "");
    // In this order too, a directory comes before what it holds.
    std::ranges::sort(survey_.entries, {}, [](const auto& item) -> auto& { return item.entry.path; });
    return std::move(survey_);
  }

 private:
  bool goes_on() {
    throw_if_stopped(stop_);
    // So that what is said of a small folder does not depend on how busy the machine is.
    constexpr std::size_t always_visited = 200;
    if (++visited_ <= always_visited) return true;
    const auto spent = std::chrono::steady_clock::now() - began_;
    if ((patience_.in_all && spent > *patience_.in_all) ||
        (survey_.bytes > limit_ && spent > patience_.if_too_large))
      survey_.complete = false;
    return survey_.complete;
  }

  void visit_children(const fs::path& directory, const std::string& prefix) {
    open_directories_.push_back(directory);
    std::error_code error;
    for (fs::directory_iterator item(directory, error), end; !error && item != end && goes_on();
         item.increment(error)) {
      visit(item->path(), prefix + item->path().filename().string());
    }
    open_directories_.pop_back();
  }

  /// What a trial on the head could not read either is left out, as are pipes, sockets and devices.
  void visit(const fs::path& real, const std::string& path) {
    const auto stamp = stamp_of(real);
    if (!stamp) return;
    if (stamp->is_link()) return visit_link(real, path);
    if (!stamp->is_file() && !stamp->is_directory()) return;
    if (filter_.leaves_out(path, real, stamp->is_directory()) || ::access(real.c_str(), R_OK) != 0) return;
    add({entry_for(path, *stamp), real, *stamp});
    if (stamp->is_directory()) visit_children(real, path + "/");
  }

  /// A link into the folder leads to the same place in the copy. An absolute one that leads outside is kept,
  /// for data that every node has. A relative one would lead nowhere, so what it leads to is copied in its
  /// place.
  void visit_link(const fs::path& link, const std::string& path) {
    std::error_code error;
    auto target = fs::read_symlink(link, error);
    if (error) return;
    const auto destination = (link.parent_path() / target).lexically_normal();
    const auto parent_in_copy = fs::path(path).parent_path();
    if (is_within(destination, root_)) {
      const auto inside = destination.lexically_relative(root_);
      if ((parent_in_copy / target).lexically_normal() != inside)
        target = destination.lexically_relative(root_ / parent_in_copy);
    } else if (const auto real = fs::canonical(link, error); !error && target.is_relative()) {
      const auto is_inside = [&](const fs::path& open) { return is_within(open, real); };
      if (std::ranges::none_of(open_directories_, is_inside)) visit(real, path);
      return;
    }
    if (!filter_.leaves_out(path, link, /*is_directory=*/false))
      add({{.path = path, .kind = ManifestKind::link, .content = target}});
  }

  void add(SurveyedEntry item) {
    const auto& path = item.entry.path;
    survey_.bytes += item.entry.size;
    survey_.bytes_by_name[path.substr(0, path.find('/'))] += item.entry.size;
    if (survey_.bytes <= limit_) survey_.entries.push_back(std::move(item));
  }

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  fs::path root_;
  std::uint64_t limit_;
  FolderFilter filter_;
  SurveyPatience patience_;
  std::stop_token stop_;
  std::vector<fs::path> open_directories_;
  std::size_t visited_ = 0;
  FolderSurvey survey_;
};

}  // namespace

FolderSurvey survey_folder(const ExperimentFolder& folder, SurveyPatience patience,
                           const std::stop_token& stop) {
  return FolderWalk(folder, patience, stop).run();
}

std::optional<std::string> describe_excess(const ExperimentFolder& folder, const FolderSurvey& survey) {
  const auto limit = folder.settings.cluster.max_folder_size;
  if (survey.bytes <= limit) return std::nullopt;
  std::multimap<std::uint64_t, std::string, std::greater<>> by_size;
  for (const auto& [name, bytes] : survey.bytes_by_name) by_size.emplace(bytes, name);
  std::vector<std::string> largest;
  for (const auto& [bytes, name] : by_size) {
    if (largest.size() == 3) break;
    largest.push_back(fmt::format("{} ({})", host::plain_text(name), bytes_text(bytes)));
  }
  return host::plain_text(
      fmt::format("{} holds {}{}, and no more than {} is copied to an agent. Largest: {}. List what trials "
                  "do not need in cluster.ignore or .perdureignore, or raise cluster.max_folder_size.",
                  host::plain_text(folder.path.string()), survey.complete ? "" : "at least ",
                  bytes_text(survey.bytes), bytes_text(limit), fmt::join(largest, ", ")));
}

}  // namespace perdure::cluster
