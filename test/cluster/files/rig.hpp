#pragma once

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "cluster/files/agent_files.hpp"
#include "cluster/files/file_server.hpp"
#include "cluster/files/frame.hpp"
#include "cluster/files/manifest.hpp"
#include "messages/keys.hpp"
#include "test/host/recorder.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::test {

namespace fs = std::filesystem;
using cluster::chunk_bytes;
using Question = cluster::FileFrame<FileQuestion>;
using Reply = cluster::FileFrame<FileAnswer>;

inline void wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(90);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) BOOST_FAIL("it never came to pass");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// No stretch of it is like another, nor like that of another seed.
inline std::string noise(std::size_t size, std::uint64_t seed = 0) {
  std::string bytes(size, '.');
  for (std::size_t at = 0; at + 32 < size; at += 1000) fmt::format_to(&bytes[at], "{}:{}", seed, at);
  return bytes;
}

/// Each entry's permissions and digest, or a link's target.
inline std::map<std::string, std::string> contents_of(const fs::path& root) {
  std::map<std::string, std::string> found;
  for (const auto& item : fs::recursive_directory_iterator(root)) {
    auto& text = found[item.path().lexically_relative(root)];
    text = item.is_symlink() ? "-> " + fs::read_symlink(item).string()
                             : fmt::format("{:o}", static_cast<unsigned>(item.status().permissions()));
    if (!item.is_symlink() && item.is_regular_file()) text += cluster::hash_file(item, false, {}).digest;
  }
  return found;
}

inline std::string names_within(const fs::path& root) {
  std::string names;
  for (const auto& [name, text] : contents_of(root)) names += (names.empty() ? "" : " ") + name;
  return names;
}

/// A little of everything that a tree can hold.
inline void write_sampler(const fs::path& root, std::size_t large = 3 * chunk_bytes + 17) {
  write_file(root / "large", noise(large));
  write_file(root / "empty", "");
  write_file(root / "deep/er/odd \xff\n\x1b name", "odd");
  write_file(root / "program", "#!/bin/sh");
  fs::permissions(root / "program", fs::perms(0755));
  fs::permissions(root / "large", fs::perms(0444));
  fs::create_directories(root / "nothing");
  fs::create_symlink("deep/er", root / "link");
}

/// Processes that do only what the test has them do.
class Puppets final : public Launcher {
 public:
  void start(ProcessSpec spec, Listener listener) override {
    const std::scoped_lock lock(mutex_);
    const auto key = spec.key;
    puppets_[key] = {std::move(spec), std::move(listener)};
  }
  void reply(const AttemptKey&, ProcessReply) override {}
  void terminate(const AttemptKey& key, Duration) override {
    const std::scoped_lock lock(mutex_);
    puppets_.at(key).terminated = true;
  }

  struct Puppet {
    ProcessSpec spec;
    Listener listener;
    bool terminated = false;
  };

  std::optional<Puppet> find(const AttemptKey& key) {
    const std::scoped_lock lock(mutex_);
    return puppets_.contains(key) ? std::optional(puppets_.at(key)) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::map<AttemptKey, Puppet> puppets_;
};

/// A head and an agent, joined by a wire that the test can meddle with.
struct FilesRig {
  /// Gets each question, and what puts it to the head.
  using Meddler = std::function<std::string(const std::string&, const cluster::Ask&)>;

  TempDirectory temp;
  fs::path folder = temp.path() / "project";
  fs::path work = temp.path() / "work";
  RunLayout run{folder / "run"};
  RunState state;

  std::shared_mutex wire;
  std::unique_ptr<cluster::FileServer> server;
  Meddler meddler;
  std::atomic<std::size_t> questions = 0;
  std::atomic<std::size_t> unanswered = 0;
  /// Of the files' own.
  std::atomic<std::size_t> bytes_fetched = 0;
  std::atomic<std::size_t> bytes_sent = 0;

  Puppets* puppets = nullptr;
  std::map<AttemptKey, Recorder> heard;
  std::optional<cluster::AgentFiles> agent;

  FilesRig() {
    write_file(folder / "train.py", "train");
    fs::create_directories(run.staging());
    for (TrialId id = 0; id < 30; ++id) {
      state.trials.push_back({.record = {.id = id,
                                         .state = TrialState::running,
                                         .attempts = {{.number = 1, .ranks = {{"node"}, {"node"}}}}}});
    }
  }

  Settings& settings() { return state.definition.settings; }

  void stop_head() {
    const std::scoped_lock lock(wire);
    server.reset();
  }

  void start_head(bool with_journal = true) {
    stop_head();
    const std::scoped_lock lock(wire);
    server = std::make_unique<cluster::FileServer>(run, folder, state.definition);
    if (with_journal) server->on_commit({}, state);
  }

  void meddle(Meddler next) {
    const std::scoped_lock lock(wire);
    meddler = std::move(next);
  }

  /// The head is out of reach from when the counter has reached that many bytes.
  void cut_after(const std::atomic<std::size_t>& counter, std::size_t bytes) {
    meddle([this, &counter, bytes](const std::string& question, const cluster::Ask& head) {
      if (counter < bytes) return head(question);
      ++unanswered;
      throw cluster::HeadUnreachable("cut");
    });
  }

  void join(bool always_copy = true) {
    if (!server) start_head();
    auto processes = std::make_unique<Puppets>();
    puppets = processes.get();
    agent.reset();
    agent = cluster::open_agent_files(
        {work, always_copy, [this](const std::string& question) { return ask(question); }, {}},
        std::move(processes));
  }

  bool still_suits() {
    return cluster::files_still_suit(*agent, [this](const std::string& question) { return ask(question); });
  }

  std::string ask(const std::string& question) {
    const std::shared_lock lock(wire);
    if (!server) {
      ++unanswered;
      throw cluster::HeadUnreachable("the head is away");
    }
    const auto head = [this](const std::string& arrived) {
      auto answer = server->serve("node", arrived);
      if (std::max(arrived.size(), answer.size()) > cluster::most_exchange_bytes) std::abort();
      const auto reply = cluster::unpack_frame<FileAnswer>(answer);
      if (std::holds_alternative<FileRefusal>(reply.header.body)) return answer;
      ++questions;
      bytes_fetched += reply.bytes.size();
      bytes_sent += cluster::unpack_frame<FileQuestion>(arrived).bytes.size();
      return answer;
    };
    return meddler ? meddler(question, head) : head(question);
  }

  /// What the head has against a question that no agent would ask.
  [[nodiscard]] std::string objection_to(const Question& question, const std::string& node = "node") const {
    const auto answer = cluster::unpack_frame<FileAnswer>(server->serve(node, cluster::pack_frame(question)));
    const auto* refusal = std::get_if<FileRefusal>(&answer.header.body);
    return refusal != nullptr ? std::string(name_of(refusal->obstacle)) : "none";
  }

  /// The journal asks the trial for that checkpoint, or no longer does.
  void await_save(const CheckpointId& id, bool awaited = true) {
    auto& attempt = state.trials[id.trial].record.attempts.back();
    attempt.sequence = id.sequence;
    attempt.verdict.save = awaited;
    const std::array events{Event{.body = Logged{.trial = id.trial}}};
    server->on_commit(events, state);
  }

  AttemptKey start(TrialId trial, std::optional<CheckpointId> source = {}, ProcessSpec spec = {}) {
    spec.key = {trial, 1, spec.key.rank};
    if (source) spec.checkpoint = agent->layout.checkpoint(*source);
    const auto key = spec.key;
    agent->launcher->start(std::move(spec), heard[key].listener());
    return key;
  }

  /// Waits for its process to start.
  ProcessSpec started(const AttemptKey& key) {
    wait_until([&] { return puppets->find(key) || heard[key].has_ended(); });
    if (heard[key].has_ended()) BOOST_FAIL(heard[key].all<Exit>().front().detail);
    return puppets->find(key)->spec;
  }

  template <class Body>
  void says(const AttemptKey& key, Body body) {
    started(key);
    puppets->find(key)->listener({key, std::move(body)});
  }

  /// Has the process say that it has saved what is in `directory`.
  void saves(const AttemptKey& key, const fs::path& directory) {
    started(key);
    agent->launcher->reply(key, {.instruction = Instruction::save, .directory = directory});
    says(key, Saved{});
  }

  void wait_for_saves(const AttemptKey& key, std::size_t count = 1) {
    wait_until([&] { return heard[key].all<Saved>().size() >= count; });
  }

  Exit end_of(const AttemptKey& key) {
    wait_until([&] { return heard[key].has_ended(); });
    return heard[key].all<Exit>().front();
  }

  void exits(const AttemptKey& key) {
    says(key, Exit{});
    end_of(key);
  }

  /// Loses a question, loses an answer, damages a question and damages an answer, each one time in eight.
  void make_wire_flaky() {
    meddle(
        [turn = std::make_shared<std::atomic<unsigned>>()](std::string question, const cluster::Ask& head) {
          const auto fate = ++*turn % 8;
          if (fate == 1) throw cluster::HeadUnreachable("lost");
          if (fate == 3) question[question.size() / 2] ^= 1;
          auto answer = head(question);
          if (fate == 5) throw cluster::HeadUnreachable("lost");
          if (fate == 7) answer.back() ^= 1;
          return answer;
        });
  }
};

}  // namespace perdure::test
