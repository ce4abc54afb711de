#include "storage/salvage.hpp"

#include <rocksdb/sst_file_reader.h>
#include <rocksdb/write_batch.h>

#include "messages/codec.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/journal_keys.hpp"
#include "storage/write_ahead_log.hpp"

namespace perdure {
namespace {

/// Keys to try after a damaged stretch of a table. Its blocks hold some dozens each.
std::vector<std::string> keys_after(const std::string& last) {
  constexpr std::uint64_t densely = 256;
  constexpr std::uint64_t furthest = std::uint64_t{1} << 40U;
  std::vector<std::string> keys;
  for (const auto prefix : journal_keys::in_order) {
    keys.emplace_back(prefix);
    const auto from = journal_keys::number_in(last, prefix).value_or(0);
    for (std::uint64_t step = 1; prefix.ends_with('/') && step < furthest; step += 1 + (step / densely))
      keys.push_back(journal_keys::numbered(prefix, from + step));
  }
  std::erase_if(keys, [&](const std::string& key) { return key <= last; });
  return keys;
}

class Salvager final : public rocksdb::WriteBatch::Handler {
 public:
  JournalRemains remains;

  void read_table(const std::filesystem::path& file) {
    rocksdb::SstFileReader table{rocksdb::Options()};
    if (const auto status = table.Open(file); !status.ok()) {
      if (status.IsIOError()) throw StorageError(status.ToString());
      return remains.unreadable.push_back(fmt::format("all of {}", file.filename().string()));
    }
    bool has_gaps = false;
    std::string last;
    for (auto item = seek(table, {""}); item;) {
      for (; item->Valid(); item->Next()) {
        last = item->key().ToString();
        Put(item->key(), item->value());
      }
      if (item->status().ok()) break;
      has_gaps = true;
      item = seek(table, keys_after(last));
    }
    if (has_gaps) remains.unreadable.push_back(fmt::format("part of {}", file.filename().string()));
  }

  void read_log(const std::filesystem::path& file) {
    const auto lost = for_each_whole_batch(read_whole_file(file), [this](std::string_view bytes) {
      rocksdb::WriteBatch(std::string(bytes)).Iterate(this).PermitUncheckedError();
    });
    if (lost > 0) remains.unreadable.push_back(fmt::format("{} bytes of {}", lost, file.filename().string()));
  }

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    try {
      keep(key.ToStringView(), value.ToStringView());
    } catch (const DecodeError& error) {
      remains.unreadable.push_back(fmt::format("{} ({})", key.ToStringView(), error.what()));
    }
  }

 private:
  /// At the first of the keys that can be reached. The very start is returned even if it cannot.
  static std::unique_ptr<rocksdb::Iterator> seek(rocksdb::SstFileReader& table,
                                                 const std::vector<std::string>& keys) {
    for (const auto& key : keys) {
      std::unique_ptr<rocksdb::Iterator> item(table.NewIterator({}));
      item->Seek(key);
      if (item->status().ok() || key.empty()) return item;
    }
    return nullptr;
  }

  void keep(std::string_view key, std::string_view value) {
    if (key == journal_keys::format) check_journal_format(value);
    if (key == journal_keys::definition) remains.definition = decode<Definition>(value);
    if (key == journal_keys::run)
      remains.events_written = std::max(remains.events_written, decode<RunRecord>(value).events);
    if (const auto number = journal_keys::number_in(key, journal_keys::events))
      remains.events.insert_or_assign(*number, decode<Event>(value));
    if (const auto holder = journal_keys::number_in(key, journal_keys::checkpoints)) {
      const auto checkpoint = decode<CheckpointRecord>(value);
      remains.checkpoints[*holder].insert_or_assign(checkpoint.id, checkpoint);
    }
    if (const auto id = journal_keys::number_in(key, journal_keys::trials)) {
      auto trial = decode<TrialRecord>(value);
      auto& known = remains.trials[*id];
      if (progress_of(trial) >= progress_of(known)) known = std::move(trial);
    }
  }
};

}  // namespace

JournalRemains salvage_journal(const std::filesystem::path& directory) {
  Salvager salvager;
  // Oldest first: files are numbered as they are made, and what is in a log is in no table yet.
  const auto files = list_directory(directory);
  for (const auto& file : files) {
    if (file.extension() == ".sst") salvager.read_table(file);
  }
  for (const auto& file : files) {
    if (file.extension() == ".log") salvager.read_log(file);
  }
  return std::move(salvager.remains);
}

}  // namespace perdure
