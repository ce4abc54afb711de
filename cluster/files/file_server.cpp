#include "cluster/files/file_server.hpp"

#include "cluster/files/log_receiver.hpp"
#include "cluster/files/sharing.hpp"
#include "cluster/files/tree_library.hpp"
#include "cluster/files/upload_receiver.hpp"
#include "messages/overloaded.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

using AnswerFrame = FileFrame<FileAnswer>;

/// The run waits for this look. A folder that it cannot size up is judged when an agent asks for it.
constexpr Duration first_look = std::chrono::milliseconds(100);

/// Clears away the tokens of earlier sessions, and returns the directory.
fs::path prepare_for_token(const fs::path& directory) {
  make_folders(directory);
  for (const auto& path : list_directory(directory)) {
    if (path.filename().string().starts_with(probe_prefix)) discard_tree(path);
  }
  return directory;
}

fs::path without_links(const fs::path& folder) {
  std::error_code error;
  auto real = fs::weakly_canonical(folder, error);
  if (error) throw_file_error("look at", folder, error);
  return real;
}

AnswerFrame refusal_frame(FileObstacle obstacle, const std::exception& error) {
  constexpr std::size_t most_detail_bytes = 8192;
  return {{FileRefusal{obstacle, std::string(error.what()).substr(0, most_detail_bytes)}}};
}

}  // namespace

struct FileServer::State {
  State(RunLayout layout, const fs::path& given, const Settings& settings)
      : folder{without_links(given), std::move(layout), settings},
        folder_as_given(given),
        token(prepare_for_token(folder.layout.cluster())),
        trees(folder),
        uploads(folder.layout, expected),
        logs(folder.layout, expected) {}

  AnswerFrame answer(const std::string& node, const FileFrame<FileQuestion>& question) {
    const auto& bytes = question.bytes;
    return std::visit(
        Overloaded{[&](const LocateRun&) { return AnswerFrame{{whereabouts()}}; },
                   [&](const FindProbe& probe) { return AnswerFrame{{ProbeSighting{sees(probe)}}}; },
                   [&](const ListTree& request) { return AnswerFrame{{trees.list(request)}}; },
                   [&](const ReadTree& request) { return AnswerFrame{{FilesDone{}}, trees.read(request)}; },
                   [&](const AppendLogs& request) { return AnswerFrame{{logs.append(request, bytes)}}; },
                   [&](const WriteUpload& request) {
                     uploads.write(node, request, bytes);
                     return AnswerFrame{{FilesDone{}}};
                   },
                   [&](const SealUpload& request) {
                     uploads.seal(node, request);
                     return AnswerFrame{{FilesDone{}}};
                   }},
        question.header.body);
  }

  [[nodiscard]] RunWhereabouts whereabouts() const {
    return {.run_directory = folder.layout.root(),
            .token = token.token(),
            .folder = folder_as_given,
            .folder_identity = directory_identity(folder.path)};
  }

  [[nodiscard]] bool sees(const FindProbe& probe) const {
    return probe.token.find('/') == std::string::npos &&
           stamp_of(probe_path(probe.in_folder ? folder.path : folder.layout.cluster(), probe.token));
  }

  ExperimentFolder folder;
  fs::path folder_as_given;
  ProbeFile token;
  Expectations expected;
  TreeLibrary trees;
  UploadReceiver uploads;
  LogReceiver logs;
};

FileServer::FileServer(RunLayout layout, const fs::path& folder, const Definition& definition)
    : state_(std::make_unique<State>(std::move(layout), folder, definition.settings)) {}

FileServer::~FileServer() = default;

std::vector<std::string> FileServer::notes() const {
  const auto survey = survey_folder(state_->folder, {.in_all = first_look, .if_too_large = first_look});
  const auto problem = describe_excess(state_->folder, survey);
  if (!problem) return {};
  return {"Only agents that can see the run directory and the experiment's folder can join: " + *problem};
}

void FileServer::on_commit(std::span<const Event> events, const RunState& state) {
  state_->expected.on_commit(events, state);
}

std::string FileServer::serve(const std::string& node, const std::string& question) {
  try {
    return pack_frame(state_->answer(node, unpack_frame<FileQuestion>(question)));
  } catch (const TransferRefused& refused) {
    return pack_frame(refusal_frame(refused.obstacle(), refused));
  } catch (const StorageError& error) {
    return pack_frame(
        refusal_frame(error.no_space() ? FileObstacle::disk_full : FileObstacle::failed, error));
  } catch (const std::exception& error) {
    return pack_frame(refusal_frame(FileObstacle::failed, error));
  }
}

}  // namespace perdure::cluster
