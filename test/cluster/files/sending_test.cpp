#include "test/cluster/files/rig.hpp"

namespace perdure::test {
namespace {

constexpr CheckpointId first_save{0, 1, 1};

/// Trial 0 runs, and has been asked to save.
struct SavingRig : FilesRig {
  AttemptKey key{0, 1, 0};
  fs::path staged;

  SavingRig() {
    join();
    started(start(0));
    await_save(first_save);
    staged = agent->layout.staged(first_save);
  }

  /// Waits for the launcher to end the process.
  Exit failed_end() {
    wait_until([&] { return puppets->find(key)->terminated; });
    says(key, Exit{.kind = ExitKind::signalled, .terminated = true});
    return end_of(key);
  }

  void prints(const std::string& text) const {
    fs::create_directories(agent->layout.trial(0));
    std::ofstream(agent->layout.log(key), std::ios::app) << text;
  }

  void rotates() const { fs::rename(agent->layout.log(key), agent->layout.log(key).string() + ".1"); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sending, SavingRig)

BOOST_AUTO_TEST_CASE(saved_is_passed_on_once_the_head_has_it_all) {
  write_sampler(staged);
  for (int n = 0; n < 200; ++n) write_file(staged / "shards" / std::to_string(n), std::to_string(n));
  const auto written = contents_of(staged);
  make_wire_flaky();
  saves(key, staged);
  wait_for_saves(key);
  BOOST_TEST((contents_of(run.staged(first_save)) == written));
  BOOST_TEST(heard[key].story() == "transfer transfer transfer saved");

  exits(key);
  bytes_fetched = 0;
  BOOST_TEST((contents_of(started(start(1, first_save)).checkpoint) == written));
  BOOST_TEST(bytes_fetched == 0);
}

BOOST_AUTO_TEST_CASE(each_rank_sends_its_folder_and_only_the_last_saved_is_kept) {
  const auto other = start(0, {}, {.key = {.rank = 1}});
  for (std::uint64_t sequence = 1; sequence <= 3; ++sequence) {
    const CheckpointId id{0, 1, sequence};
    await_save(id);
    for (const auto& rank : {key, other}) {
      const auto directory = RunLayout::rank_in(agent->layout.staged(id), rank.rank);
      write_file(directory / "shard", fmt::format("{} {}", sequence, rank.rank));
      saves(rank, directory);
      wait_for_saves(rank, sequence);
    }
    BOOST_TEST(names_within(run.staged(id)) == ".ranks .ranks/0 .ranks/0/shard .ranks/1 .ranks/1/shard");
    BOOST_TEST(read_file(RunLayout::rank_in(run.staged(id), 1) / "shard") == fmt::format("{} 1", sequence));
  }
  exits(key);
  exits(other);
  BOOST_TEST(fs::is_empty(agent->layout.staging()));
  BOOST_TEST(names_within(agent->layout.checkpoints()) ==
             "0.1.3-rank-0 0.1.3-rank-0/shard 0.1.3-rank-1 0.1.3-rank-1/shard");
}

BOOST_AUTO_TEST_CASE(nothing_saved_and_an_empty_directory_stay_apart) {
  saves(key, staged);
  wait_for_saves(key);
  BOOST_TEST(fs::is_empty(run.staging()));
  await_save({0, 1, 2});
  fs::create_directories(agent->layout.staged({0, 1, 2}));
  saves(key, agent->layout.staged({0, 1, 2}));
  wait_for_saves(key, 2);
  BOOST_TEST(names_within(run.staging()) == "0.1.2");
}

BOOST_AUTO_TEST_CASE(an_upload_carries_on_under_the_next_head) {
  constexpr auto size = 12 * chunk_bytes;
  write_sampler(staged, size);
  const auto written = contents_of(staged);
  cut_after(bytes_sent, 3 * chunk_bytes);
  saves(key, staged);
  wait_until([&] { return unanswered > 0; });
  start_head(/*with_journal=*/false);
  BOOST_TEST(objection_to({{SealUpload{{first_save}}}}) == "later");
  meddle({});
  BOOST_TEST(heard[key].all<Saved>().empty());
  server->on_commit({}, state);
  wait_for_saves(key);
  BOOST_TEST((contents_of(run.staged(first_save)) == written));
  BOOST_TEST(bytes_sent < size + 100);
}

BOOST_AUTO_TEST_CASE(what_the_heads_disk_lost_is_sent_again) {
  write_file(staged / "weights", "weights");
  meddle([this, lost = false](const std::string& question, const cluster::Ask& head) mutable {
    const auto asked = cluster::unpack_frame<FileQuestion>(question).header;
    if (std::holds_alternative<SealUpload>(asked.body) && !std::exchange(lost, true))
      write_file(run.staged(first_save) / "weights", std::string(7, '\0'));
    return head(question);
  });
  saves(key, staged);
  wait_for_saves(key);
  BOOST_TEST(read_file(run.staged(first_save) / "weights") == "weights");
}

BOOST_AUTO_TEST_CASE(a_stale_upload_leaves_nothing_and_waits_for_its_end) {
  write_file(staged / "weights", "weights");
  await_save(first_save, /*awaited=*/false);
  std::atomic<bool> refused = false;
  meddle([&](const std::string& question, const cluster::Ask& head) {
    auto answer = head(question);
    refused = true;
    return answer;
  });
  saves(key, staged);
  wait_until([&] { return refused.load(); });
  exits(key);
  BOOST_TEST(heard[key].story() == "transfer transfer transfer exit");
  BOOST_TEST((end_of(key).kind == ExitKind::exited));
  BOOST_TEST((fs::is_empty(run.staging()) && fs::is_empty(agent->layout.checkpoints())));
}

BOOST_AUTO_TEST_CASE(a_full_disk_on_the_head_ends_the_attempt) {
  write_file(staged / "weights", "weights");
  meddle([](const std::string&, const cluster::Ask&) {
    return cluster::pack_frame(Reply{{FileRefusal{FileObstacle::disk_full, "no space"}}});
  });
  saves(key, staged);
  const auto end = failed_end();
  BOOST_TEST((end.kind == ExitKind::transfer_failed && end.disk_full && !end.terminated));
  BOOST_TEST(end.detail == "could not send its checkpoint to the head: no space");
}

BOOST_AUTO_TEST_CASE(the_head_writes_only_inside_the_awaited_checkpoint) {
  const auto write = [](const UploadPlace& place, const ManifestEntry& entry) {
    return Question{{WriteUpload{place, {entry}, {{0, 0, entry.size}}}}, std::string(entry.size, 'x')};
  };
  const UploadPlace place{first_save};
  BOOST_TEST(objection_to(write(place, {"a"}), "another node") == "stale");
  BOOST_TEST(objection_to(write({{0, 1, 2}}, {"a"})) == "stale");
  BOOST_TEST(objection_to(write({first_save, 2}, {"a"})) == "stale");
  BOOST_TEST(fs::is_empty(run.staging()));

  for (const auto* name : {"out", ".ranks"})
    BOOST_TEST(objection_to(write(place, {.path = name, .kind = ManifestKind::link, .content = folder})) ==
               "none");
  const auto before = names_within(folder);
  for (const std::string& path : {std::string("../x"), (folder / "x").string(), std::string("out/x"),
                                  std::string("out"), std::string()}) {
    BOOST_TEST(objection_to(write(place, {.path = path, .size = 1})) == "failed", path);
  }
  BOOST_TEST(objection_to(write({first_save, 1}, {.path = "x", .size = 1})) == "failed");
  BOOST_TEST(objection_to({{AppendLogs{{{.key = {99, 1, 0}, .length = 1}}}}, "x"}) == "none");
  BOOST_TEST(names_within(folder) == before);
}

BOOST_AUTO_TEST_CASE(a_log_follows_while_it_grows_and_is_whole_before_the_exit) {
  make_wire_flaky();
  prints("one\n");
  wait_until([&] { return read_file(run.log(key)) == "one\n"; });
  meddle({});
  const auto flood = noise(2 * chunk_bytes);
  prints(flood);
  exits(key);
  BOOST_TEST((read_file(run.log(key)) == "one\n" + flood));
  BOOST_TEST(!fs::exists(agent->layout.log(key)));
}

BOOST_AUTO_TEST_CASE(a_log_is_rotated_as_on_the_agent_and_waits_for_the_head) {
  prints("old ");
  wait_until([&] { return fs::exists(run.log(key)); });
  stop_head();
  prints("end");
  rotates();
  prints("new");
  exits(key);
  // Every question is carried out twice.
  meddle([](const std::string& question, const cluster::Ask& head) {
    head(question);
    return head(question);
  });
  start_head();
  wait_until([&] { return fs::is_empty(agent->layout.trial(0)); });
  BOOST_TEST(read_file(run.log(key).string() + ".1") == "old end");
  BOOST_TEST(read_file(run.log(key)) == "new");
}

BOOST_AUTO_TEST_CASE(the_next_agent_sends_the_logs_that_were_left) {
  key.rank = 1;
  write_file(run.log(key), "sent, ");
  prints("sent, and not yet");
  join();
  wait_until([&] { return !fs::exists(agent->layout.log(key)); });
  BOOST_TEST(read_file(run.log(key)) == "sent, and not yet");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
