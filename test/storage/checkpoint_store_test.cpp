#include "storage/checkpoint_store.hpp"

#include <boost/test/unit_test.hpp>
#include <map>

#include "test/support/temp_directory.hpp"

using namespace perdure;
namespace fs = std::filesystem;

namespace {

struct CommittedCheckpoint {
  test::TempDirectory directory;
  RunLayout layout{directory.path()};
  std::unique_ptr<CheckpointStore> store = make_checkpoint_store(layout);
  CheckpointRecord record{.id = {3, 1, 7}};
  fs::path path = layout.checkpoint(record.id);

  CommittedCheckpoint() {
    test::write_file(layout.staged(record.id) / "model", "weights");
    test::write_file(layout.staged(record.id) / "optimizer" / "state", "moments");
    fs::create_symlink("model", layout.staged(record.id) / "latest");
    record.content = store->commit(record.id);
  }
};

/// By path: a file's text, "-> TARGET" for a link, or "/" for an empty folder.
using FileTree = std::map<std::string, std::string>;

void plant(const fs::path& root, const FileTree& tree) {
  for (const auto& [name, text] : tree) {
    const auto path = root / name;
    fs::create_directories(text == "/" ? path : path.parent_path());
    if (text.starts_with("-> ")) {
      fs::create_symlink(text.substr(3), path);
    } else if (text != "/") {
      test::write_file(path, text);
    }
  }
}

FileTree tree_at(const fs::path& root) {
  FileTree tree;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const auto name = entry.path().lexically_relative(root);
    if (entry.is_symlink()) {
      tree[name] = "-> " + fs::read_symlink(entry).string();
    } else if (entry.is_regular_file()) {
      tree[name] = test::read_file(entry);
    } else if (fs::is_empty(entry)) {
      tree[name] = "/";
    }
  }
  return tree;
}

void check_commit(const FileTree& staged, const FileTree& expected) {
  const test::TempDirectory directory;
  const RunLayout layout(directory.path());
  const CheckpointId id{3, 1, 7};
  plant(layout.staged(id), staged);
  const auto store = make_checkpoint_store(layout);
  const auto content = store->commit(id);
  BOOST_TEST(Json(tree_at(layout.checkpoint(id))) == Json(expected));
  BOOST_CHECK(store->commit(id) == content);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(checkpoint_directories)

BOOST_FIXTURE_TEST_CASE(the_digest_is_part_of_the_format, CommittedCheckpoint) {
  BOOST_TEST(record.content.files == 2U);
  BOOST_TEST(record.content.bytes == 14U);
  BOOST_TEST(record.content.digest == "a57a6879123d089bf30cc9dea8112bc6");
  BOOST_TEST(test::read_file(path / "latest") == "weights");
}

BOOST_AUTO_TEST_CASE(every_kind_of_damage_is_found) {
  const std::vector<std::pair<const char*, void (*)(const fs::path&)>> rows{
      {"changed", [](const fs::path& path) { test::write_file(path / "model", "weighty"); }},
      {"truncated", [](const fs::path& path) { fs::resize_file(path / "optimizer" / "state", 3); }},
      {"renamed", [](const fs::path& path) { fs::rename(path / "model", path / "model2"); }},
      {"added", [](const fs::path& path) { test::write_file(path / "extra", ""); }},
      {"link removed", [](const fs::path& path) { fs::remove(path / "latest"); }},
      {"gone", [](const fs::path& path) { fs::remove_all(path); }},
  };
  for (const auto& [why, damage] : rows) {
    CommittedCheckpoint checkpoint;
    BOOST_TEST(!checkpoint.store->find_damage(checkpoint.record));
    damage(checkpoint.path);
    BOOST_TEST(checkpoint.store->find_damage(checkpoint.record).has_value(), why);
  }
}

BOOST_FIXTURE_TEST_CASE(a_damaged_one_is_kept_and_strangers_are_not_listed, CommittedCheckpoint) {
  test::write_file(layout.checkpoints() / "3.1.7.backup" / "model", "mine");
  store->set_aside(record.id);
  BOOST_TEST(store->list().empty());
  BOOST_TEST(test::read_file(layout.damaged() / "3.1.7" / "model") == "weights");
}

BOOST_FIXTURE_TEST_CASE(one_that_was_set_aside_before_keeps_its_name, CommittedCheckpoint) {
  test::write_file(layout.damaged() / "3.1.7" / "model", "older");
  store->set_aside(record.id);
  BOOST_TEST(test::read_file(layout.damaged() / "3.1.7" / "model") == "older");
  BOOST_TEST(test::read_file(layout.damaged() / "3.1.7-2" / "model") == "weights");
}

BOOST_AUTO_TEST_CASE(ranks_that_do_not_clash_leave_a_plain_directory) {
  check_commit({{".ranks/0/model", "m"}, {".ranks/1", "/"}}, {{"model", "m"}});
  check_commit({{".ranks/0", "/"}, {".ranks/2", "/"}}, {});
  check_commit(
      {{".ranks/0/shards/0", "a"},
       {".ranks/0/config", "c"},
       {".ranks/0/last", "-> config"},
       {".ranks/3/shards/3", "b"},
       {".ranks/3/config", "c"},
       {".ranks/3/last", "-> config"},
       {".ranks/3/empty", "/"}},
      {{"shards/0", "a"}, {"shards/3", "b"}, {"config", "c"}, {"last", "-> config"}, {"empty", "/"}});
}

BOOST_AUTO_TEST_CASE(a_rank_that_clashes_keeps_a_view_of_its_own) {
  check_commit({{".ranks/2/a/state", "two"},
                {".ranks/2/a/more", "x"},
                {".ranks/2/b/c", "y"},
                {".ranks/10/a/state", "ten"},
                {".ranks/11/a/state", "two"}},
               {{"a/state", "two"},
                {"a/more", "x"},
                {"b/c", "y"},
                {".ranks/10/a/state", "ten"},
                {".ranks/10/a/more", "-> ../../../a/more"},
                {".ranks/10/b", "-> ../../b"}});
  check_commit({{".ranks/0/a", "file"}, {".ranks/1/a/b", "folder"}},
               {{"a", "file"}, {".ranks/1/a/b", "folder"}});
  check_commit({{".ranks/0/.ranks/1/old", "o"}, {".ranks/1/new", "n"}},
               {{"new", "n"}, {".ranks/0/.ranks/1/old", "o"}, {".ranks/0/new", "-> ../../new"}});
}

BOOST_AUTO_TEST_CASE(a_trials_own_link_leads_each_rank_to_its_own_file) {
  check_commit({{".ranks/0/state", "0"},
                {".ranks/0/by/name", "-> ../state"},
                {".ranks/1/state", "1"},
                {".ranks/1/by/name", "-> ../state"}},
               {{"state", "0"},
                {"by/name", "-> ../state"},
                {".ranks/1/state", "1"},
                {".ranks/1/by/name", "-> ../state"}});
}

BOOST_AUTO_TEST_CASE(a_merge_follows_no_link) {
  const test::TempDirectory outside;
  const FileTree untouched{{"0/file", "outside"}};
  plant(outside.path(), untouched);
  const auto link = "-> " + outside.path().string();
  check_commit({{".ranks", link}}, {{".ranks", link}});
  check_commit({{".ranks/1", link}}, {{".ranks/1", link}});
  check_commit({{".ranks/0/a", link}, {".ranks/1/a/b", "1"}}, {{"a", link}, {".ranks/1/a/b", "1"}});
  check_commit({{".ranks/0/a/b", "0"}, {".ranks/1/a", link}}, {{"a/b", "0"}, {".ranks/1/a", link}});
  BOOST_CHECK(tree_at(outside.path()) == untouched);
}

BOOST_AUTO_TEST_CASE(a_merge_goes_on_from_wherever_it_was_cut_short) {
  FileTree tree{{".ranks/0/d/same", "s"}, {".ranks/0/last", "-> state"}, {".ranks/0/state", "0"},
                {".ranks/1/d/same", "s"}, {".ranks/1/state", "1"},       {".ranks/2/more", "m"}};
  // What each call to the file system takes away, and what it adds.
  const std::vector<std::pair<std::string, FileTree>> calls{
      {".ranks/0/d/same", {{"d/same", "s"}}},
      {".ranks/0/last", {{"last", "-> state"}}},
      {".ranks/0/state", {{"state", "0"}, {".ranks/0", "/"}}},
      {".ranks/0", {}},
      {".ranks/1/d/same", {{".ranks/1/d", "/"}}},
      {".ranks/1/d", {}},
      {".ranks/2/more", {{"more", "m"}, {".ranks/2", "/"}}},
      {".ranks/2", {}},
      {"", {{".ranks/1/d", "-> ../../d"}}},
      {"", {{".ranks/1/last", "-> state"}}},
      {"", {{".ranks/1/more", "-> ../../more"}}}};
  std::vector<FileTree> stages{tree};
  for (const auto& [gone, added] : calls) {
    tree.erase(gone);
    tree.insert(added.begin(), added.end());
    stages.push_back(tree);
  }
  for (const auto& stage : stages) check_commit(stage, tree);
}

BOOST_AUTO_TEST_SUITE_END()
