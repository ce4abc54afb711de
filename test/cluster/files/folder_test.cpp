#include <sys/stat.h>

#include <perdure/input_error.hpp>

#include "cluster/files/ignore_rules.hpp"
#include "test/cluster/files/rig.hpp"

namespace perdure::test {

BOOST_AUTO_TEST_CASE(ignore_patterns) {
  const struct {
    std::vector<const char*> patterns;
    const char* path;
    bool is_directory;
    bool ignored;
  } rows[] = {
      {{"*.pt"}, "a/b/model.pt", false, true},
      {{"*.pt"}, "model.pth", false, false},
      {{"/data"}, "data", true, true},
      {{"/data"}, "src/data", true, false},
      {{"./data"}, "data", true, true},
      {{"data/"}, "src/data", true, true},
      {{"data/"}, "data", false, false},
      {{"a/*.c"}, "a/b/x.c", false, false},
      {{"a/*.c"}, "b/a/x.c", false, false},
      {{"a/**/x"}, "a/x", false, true},
      {{"a/**/x"}, "a/b/c/x", false, true},
      {{"a/**"}, "a", true, false},
      {{"a/**"}, "a/b", true, true},
      {{"run[0-9]?"}, "run1b", true, true},
      {{"*.pt", "!base.pt"}, "base.pt", false, false},
      {{"!base.pt", "*.pt"}, "base.pt", false, true},
      {{"#x", "", "/"}, "#x", false, false},
      {{"\\#x"}, "#x", false, true},
      {{"notes  \r"}, "notes", false, true},
      {{"*"}, ".hidden", false, true},
  };
  for (const auto& row : rows) {
    cluster::IgnoreRules rules;
    for (const auto* pattern : row.patterns) rules.add(pattern);
    BOOST_TEST(rules.ignores(row.path, row.is_directory).value_or(false) == row.ignored,
               row.patterns.front() << " on " << row.path);
  }
}

BOOST_FIXTURE_TEST_SUITE(experiment_folder, FilesRig)

BOOST_AUTO_TEST_CASE(what_nobody_wants_is_left_out) {
  work = folder / "agent";
  for (const auto* path : {".git/HEAD", "src/__pycache__/a.pyc", "env/pyvenv.cfg", "wanted/pyvenv.cfg",
                           "perdure-runs/x/y", "old/journal/CURRENT", "old/checkpoints/1", "run/cluster/key",
                           "src/join.json", "a.log", "keep.log", "data/x", "weights", "vocabulary"}) {
    write_file(folder / path, "x");
  }
  BOOST_TEST_REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  write_file(folder / ".perdureignore", "# Ours\n*.log\n!wanted\n!run\n!join.json\n");
  settings().cluster.ignore = {"data/", "!keep.log", ".perdureignore"};
  settings().shared = {{"weights", "./weights"}, {"vocabulary", "vocabulary"}};
  settings().command = {"train", "{shared.weights}", "--words=./vocabulary"};
  join();
  BOOST_TEST(names_within(started(start(0)).directory) ==
             "keep.log src train.py vocabulary wanted wanted/pyvenv.cfg");
}

BOOST_AUTO_TEST_CASE(a_run_kept_in_the_folder_itself_stays_behind) {
  run = RunLayout(folder);
  fs::remove_all(folder / "run");
  for (const auto& path : {run.join_file(), run.cluster() / "key", run.journal() / "CURRENT", run.lock()})
    write_file(path, "x");
  join();
  BOOST_TEST(names_within(started(start(0)).directory) == "train.py");
}

BOOST_AUTO_TEST_CASE(links_lead_where_they_did) {
  write_file(temp.path() / "common/util.py", "util");
  fs::create_symlink("../project/train.py", temp.path() / "common/back");
  fs::create_symlink("../common", temp.path() / "common/loop");
  fs::create_symlink("train.py", folder / "near");
  fs::create_symlink(folder / "train.py", folder / "absolute");
  fs::create_symlink("/datasets/images", folder / "data");
  fs::create_symlink("../common", folder / "lib");
  fs::create_symlink("..", folder / "up");
  write_file(run.cluster() / "key", "secret");
  fs::create_symlink("project/run/cluster/key", temp.path() / "key");
  fs::create_symlink("../key", folder / "key");
  join();
  const fs::path copy = started(start(0)).directory;
  BOOST_TEST(names_within(copy) == "absolute data lib lib/back lib/util.py near train.py");
  BOOST_TEST(fs::read_symlink(copy / "near") == "train.py");
  BOOST_TEST(fs::read_symlink(copy / "absolute") == "train.py");
  BOOST_TEST(fs::read_symlink(copy / "data") == "/datasets/images");
  BOOST_TEST(fs::read_symlink(copy / "lib/back") == "../train.py");
}

BOOST_AUTO_TEST_CASE(an_edit_takes_effect_with_the_next_session) {
  write_file(folder / "large", noise(chunk_bytes));
  join();
  write_file(folder / "train.py", "edited");
  const auto running = start(0);
  const auto before = started(running).directory;
  BOOST_TEST(read_file(before + "/train.py") == "train");

  start_head();
  bytes_fetched = 0;
  BOOST_TEST(read_file(started(start(1)).directory + "/train.py") == "edited");
  BOOST_TEST(bytes_fetched == 6);
  BOOST_TEST(read_file(before + "/train.py") == "train");
  exits(running);
  BOOST_TEST(!fs::exists(before));
  stop_head();
  BOOST_TEST(fs::is_empty(run.cluster()));
}

BOOST_AUTO_TEST_CASE(a_file_that_keeps_growing_is_copied_all_the_same) {
  std::ofstream growing(folder / "output");
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int line = 0; line < 1'000'000 && !stop.stop_requested(); ++line) growing << "line\n" << std::flush;
  });
  join();
  const auto copied = read_file(started(start(0)).directory + "/output");
  BOOST_TEST(read_file(folder / "output").starts_with(copied));
}

BOOST_AUTO_TEST_CASE(too_large_a_folder_bars_only_agents_that_need_a_copy) {
  write_file(folder / "data\x1b/images", noise(3000));
  settings().cluster.max_folder_size = 2048;
  const auto says_what_to_do = [](const std::exception& error) {
    return std::string(error.what())
        .ends_with(
            "holds 2.9 KiB, and no more than 2.0 KiB is copied to an agent. Largest: data (2.9 KiB), "
            "train.py "
            "(5 B). List what trials do not need in cluster.ignore or .perdureignore, or raise "
            "cluster.max_folder_size.");
  };
  BOOST_CHECK_EXCEPTION(join(), InputError, says_what_to_do);
  BOOST_TEST(says_what_to_do(InputError(server->notes().at(0))));
  join(/*always_copy=*/false);
  write_file(folder / ".perdureignore", "data*");
  join();
  BOOST_TEST(server->notes().empty());
}

BOOST_AUTO_TEST_CASE(nothing_is_copied_where_all_is_shared) {
  join(/*always_copy=*/false);
  BOOST_TEST(!agent->own_disk);
  BOOST_TEST(agent->layout.root() == run.root());
  BOOST_TEST(agent->working_directory == folder);
  BOOST_TEST(agent->launcher.get() == puppets);
  BOOST_TEST(!fs::exists(work));
  BOOST_TEST(!fs::exists(run.cluster() / "folder"));
  stop_head();
  BOOST_TEST(names_within(folder) == "run run/cluster run/staging train.py");
  BOOST_CHECK_THROW(
      cluster::open_agent_files({work, false, [this](const auto& question) { return ask(question); }, {}},
                                std::make_unique<Puppets>()),
      cluster::HeadUnreachable);
}

BOOST_AUTO_TEST_CASE(a_head_that_has_moved_matters_only_to_agents_that_share) {
  for (const bool always_copy : {false, true}) {
    join(always_copy);
    write_file(folder / "train.py", "edited");
    start_head();
    BOOST_TEST(still_suits());

    const auto before = std::exchange(folder, folder.string() + "-moved");
    fs::copy(before, folder, fs::copy_options::recursive);
    start_head();
    BOOST_TEST(still_suits() == always_copy);

    join(always_copy);
    run = RunLayout(folder / "run");
    start_head();
    BOOST_TEST(still_suits() == always_copy);
  }
  settings().cluster.max_folder_size = 1;
  start_head();
  BOOST_CHECK_THROW(still_suits(), InputError);
}

BOOST_AUTO_TEST_CASE(a_directory_that_only_looks_the_same_is_not_shared) {
  start_head();
  const auto twin = temp.path() / "twin";
  fs::copy(folder, twin, fs::copy_options::recursive);
  const auto agent_sees = [&](const fs::path& run_directory) {
    meddle([=](const std::string& question, const cluster::Ask& head) {
      auto answer = cluster::unpack_frame<FileAnswer>(head(question));
      if (auto* whereabouts = std::get_if<RunWhereabouts>(&answer.header.body)) {
        whereabouts->run_directory = run_directory;
        whereabouts->folder = twin;
      }
      return cluster::pack_frame(answer);
    });
    join(/*always_copy=*/false);
  };
  agent_sees(twin / "run");
  BOOST_TEST(agent->own_disk);

  agent_sees(run.root());
  BOOST_TEST(!agent->own_disk);
  const auto key = start(0, CheckpointId{0, 1, 1});
  BOOST_TEST(started(key).directory.starts_with(work.string()));
  write_file(run.staged({0, 1, 2}) / "step", "2");
  saves(key, run.staged({0, 1, 2}));
  exits(key);
  BOOST_TEST(heard[key].story() == "transfer transfer saved exit");
  BOOST_TEST(fs::exists(run.staged({0, 1, 2}) / "step"));
}

BOOST_AUTO_TEST_CASE(cleaning_spares_trial_folders_that_hold_anything) {
  write_file(work / "the user's", "");
  join();
  exits(start(0));
  const auto kept = agent->layout.trial_dir(0, 0) / "state";
  write_file(kept, "");
  const auto copies = agent->working_directory;
  agent.reset();
  BOOST_TEST(cluster::clean_work_directory(work).has_value());
  BOOST_TEST((fs::exists(kept) && !fs::exists(copies)));
  fs::remove(kept);
  BOOST_TEST(!cluster::clean_work_directory(work).has_value());
  BOOST_TEST(names_within(work) == "the user's");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
