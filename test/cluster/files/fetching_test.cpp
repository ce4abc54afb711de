#include "cluster/files/copy_cache.hpp"
#include "test/cluster/files/rig.hpp"

using namespace perdure;
using namespace perdure::test;

BOOST_FIXTURE_TEST_SUITE(fetching, FilesRig)

constexpr CheckpointId source{9, 1, 4};

BOOST_AUTO_TEST_CASE(all_arrives_as_it_is_over_a_flaky_wire) {
  write_sampler(run.checkpoint(source));
  write_sampler(run.shared() / "digest/weights", chunk_bytes);
  join();
  make_wire_flaky();
  const auto shared = agent->layout.shared() / "digest/weights";
  const auto key = start(0, source, {.shared = {{"weights", shared}}});
  const auto spec = started(key);
  BOOST_TEST((contents_of(spec.checkpoint) == contents_of(run.checkpoint(source))));
  BOOST_TEST((contents_of(shared) == contents_of(run.shared() / "digest/weights")));
  BOOST_TEST(names_within(spec.directory) == "train.py");
  exits(key);
  BOOST_TEST(heard[key].story() == "transfer transfer exit");
  BOOST_TEST((heard[key].all<Transfer>() == std::vector<Transfer>{{true}, {false}}));
}

BOOST_AUTO_TEST_CASE(many_small_files_take_few_questions) {
  // Their names alone are more than one answer holds.
  const auto directory = run.checkpoint(source) / std::string(250, 'a') / std::string(250, 'b');
  for (int n = 0; n < 2000; ++n) write_file(directory / std::to_string(n), std::to_string(n));
  join();
  const auto spec = started(start(0, source));
  BOOST_TEST((contents_of(spec.checkpoint) == contents_of(run.checkpoint(source))));
  BOOST_TEST(questions < 15);
}

BOOST_AUTO_TEST_CASE(several_chunks_are_on_their_way_at_once) {
  write_file(run.checkpoint(source) / "large", noise(5 * chunk_bytes));
  join();
  std::atomic<int> held_up = 0;
  meddle([&](const std::string& question, const cluster::Ask& head) {
    const auto asked = cluster::unpack_frame<FileQuestion>(question).header;
    const auto* read = std::get_if<ReadTree>(&asked.body);
    if (read != nullptr && read->tree.kind == TreeKind::checkpoint) {
      ++held_up;
      wait_until([&] { return held_up >= 4; });
    }
    return head(question);
  });
  started(start(0, source));
  BOOST_TEST(held_up == 5);
}

BOOST_AUTO_TEST_CASE(attempts_share_a_fetch_and_nothing_is_fetched_twice) {
  write_file(run.checkpoint(source) / "weights", noise(2 * chunk_bytes));
  write_file(run.checkpoint({9, 1, 5}) / "same weights", noise(2 * chunk_bytes));
  join();
  for (const auto& key : {start(0, source), start(1, source), start(2, source)}) exits(key);
  started(start(3, source));
  const auto other = started(start(4, CheckpointId{9, 1, 5}));
  BOOST_TEST((contents_of(other.checkpoint) == contents_of(run.checkpoint({9, 1, 5}))));
  BOOST_TEST(bytes_fetched == 2 * chunk_bytes + fs::file_size(folder / "train.py"));
}

BOOST_AUTO_TEST_CASE(what_a_trial_did_to_a_copy_is_undone) {
  write_sampler(run.checkpoint(source));
  join();
  const auto first = started(start(0, source));
  const fs::path copy = first.checkpoint;
  write_file(copy / "program", "#!/bin/ed");
  write_file(copy / "nothing/added", "");
  fs::permissions(copy / "empty", fs::perms(0700));
  fs::remove_all(copy / "deep");
  fs::create_directory_symlink(temp.path() / "project", copy / "deep");
  write_file(first.directory + "/train.py", "TRAIN");
  write_file(first.directory + "/output", "in use");
  bytes_fetched = 0;

  const auto second = started(start(1, source));
  BOOST_TEST((contents_of(copy) == contents_of(run.checkpoint(source))));
  BOOST_TEST(!fs::exists(folder / "er"));
  BOOST_TEST(read_file(second.directory + "/train.py") == "train");
  BOOST_TEST(read_file(second.directory + "/output") == "in use");
  BOOST_TEST(bytes_fetched < 100);
}

BOOST_AUTO_TEST_CASE(a_fetch_outlasts_its_attempt_and_its_head) {
  constexpr auto size = 24 * chunk_bytes;
  write_file(run.checkpoint(source) / "large", noise(size));
  join();
  cut_after(bytes_fetched, size / 2);
  const auto first = start(0, source);
  // More than are ever on their way, so it has come to repeat itself.
  wait_until([&] { return unanswered > 9; });
  agent->launcher->terminate(first, std::chrono::hours(1));
  const auto end = end_of(first);
  BOOST_TEST((end.kind == ExitKind::not_started && end.terminated));

  stop_head();
  meddle({});
  const auto second = start(1, source);
  start_head();
  BOOST_TEST((contents_of(started(second).checkpoint) == contents_of(run.checkpoint(source))));
  BOOST_TEST(bytes_fetched < size + size / 2);
}

BOOST_AUTO_TEST_CASE(an_attempt_can_be_ended_while_the_head_is_silent) {
  join();
  std::atomic<bool> asked = false;
  std::atomic<bool> timed_out = false;
  meddle([&](const std::string&, const cluster::Ask&) -> std::string {
    asked = true;
    wait_until([&] { return timed_out.load(); });
    throw cluster::HeadUnreachable("no answer");
  });
  const auto key = start(0);
  const auto abandoned = start(1);
  wait_until([&] { return asked.load(); });
  agent->launcher->terminate(key, {});
  BOOST_TEST(end_of(key).terminated);
  timed_out = true;
  agent.reset();
  BOOST_TEST(!heard[abandoned].has_ended());
}

BOOST_AUTO_TEST_CASE(idle_checkpoints_make_way_but_not_one_in_use) {
  constexpr auto most = cluster::CopyCache::most_idle_checkpoints;
  join();
  for (TrialId trial = 0; trial < most + 4; ++trial) {
    write_file(run.checkpoint({trial, 1, 1}) / "step", std::to_string(trial));
    const auto key = start(trial, CheckpointId{trial, 1, 1});
    started(key);
    if (trial > 0) exits(key);
  }
  for (TrialId trial = 0; trial < most + 4; ++trial)
    BOOST_TEST(fs::exists(agent->layout.checkpoint({trial, 1, 1})) == (trial == 0 || trial > 3), trial);
}

BOOST_AUTO_TEST_CASE(a_fetch_that_cannot_succeed_ends_the_attempt) {
  join();
  const auto missing = end_of(start(0, source));
  BOOST_TEST((missing.kind == ExitKind::transfer_failed && !missing.disk_full));
  BOOST_TEST(missing.detail.starts_with("could not fetch checkpoint 9.1.4 from the head: "));

  meddle([](const std::string& question, const cluster::Ask& head) { return head(question) + "!"; });
  BOOST_TEST(end_of(start(1)).detail.ends_with("a chunk was damaged on its way"));
}

BOOST_AUTO_TEST_CASE(a_list_of_files_is_checked_before_anything_is_made) {
  const ManifestEntry link{.path = "a", .kind = ManifestKind::link, .content = temp.path()};
  const auto directory = [](std::string path) {
    return ManifestEntry{std::move(path), ManifestKind::directory};
  };
  const struct {
    cluster::Manifest manifest;
    bool disk_full = false;
  } rows[] = {{{directory("../../../../escaped")}},
              {{directory(temp.path() / "escaped")}},
              {{link, directory("a/escaped")}},
              {{directory("a"), link, directory("a/escaped")}},
              {{{.path = "vast", .size = std::uint64_t{1} << 60}}, true}};
  join();
  TrialId trial = 0;
  for (const auto& row : rows) {
    meddle([&manifest = row.manifest](const std::string&, const cluster::Ask&) {
      return cluster::pack_frame(
          Reply{{ManifestPage{cluster::manifest_version(manifest), manifest.size(), manifest}}});
    });
    const auto end = end_of(start(trial++));
    BOOST_TEST((end.kind == ExitKind::transfer_failed && end.disk_full == row.disk_full), end.detail);
    BOOST_TEST(!fs::exists(temp.path() / "escaped"));
  }
}

BOOST_AUTO_TEST_CASE(the_head_serves_only_its_trees) {
  write_file(run.checkpoint(source) / "step", "4");
  fs::create_directories(run.shared());
  start_head();
  for (const auto* name : {"..", "../journal", "9.1.4/..", "/", "", "."}) {
    for (const auto kind : {TreeKind::shared, TreeKind::checkpoint})
      BOOST_TEST(objection_to({{ListTree{{kind, name}}}}) == "failed", name);
  }
  const TreeName tree{TreeKind::checkpoint, "9.1.4"};
  wait_until([&] { return objection_to({{ListTree{tree}}}) == "none"; });
  const auto page = cluster::unpack_frame<FileAnswer>(ask(cluster::pack_frame(Question{{ListTree{tree}}})));
  const auto version = std::get<ManifestPage>(page.header.body).version;
  BOOST_TEST(objection_to({{ReadTree{tree, version, {{0, 0, 1}}}}}) == "none");
  for (const FilePiece piece : {FilePiece{1, 0, 0}, {0, 0, 2}, {0, ~std::uint64_t{0}, 1}})
    BOOST_TEST(objection_to({{ReadTree{tree, version, {piece}}}}) == "failed");
  write_file(run.checkpoint(source) / "step", "44");
  BOOST_TEST(objection_to({{ReadTree{tree, version, {{0, 0, 1}}}}}) == "changed");
}

BOOST_AUTO_TEST_SUITE_END()
