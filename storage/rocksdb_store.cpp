#include "storage/rocksdb_store.hpp"

#include <fmt/format.h>
#include <rocksdb/db.h>

#include <map>
#include <utility>

#include "storage/files.hpp"
#include "storage/write_ahead_log.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

// A reader replays the whole write-ahead log, which this bounds.
constexpr std::size_t max_log_bytes = std::size_t{8} << 20U;

/// RocksDB's own would write to the disk that it finds full, and in Debian's build the second try aborts.
class SilentLogger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options journal_options() {
  rocksdb::Options options;
  // Preallocation would make the first write take 76 MB of disk.
  options.allow_fallocate = false;
  // Out of reach, so that only `write` starts a new log.
  options.write_buffer_size = 16 * max_log_bytes;
  // The default would silently drop everything after damage in the middle of the log.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.max_file_opening_threads = 1;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

class RocksDbBase : public JournalStore {
 public:
  explicit RocksDbBase(fs::path directory) : directory_(std::move(directory)) {}

  void scan(std::string_view first, std::string_view last, const Visitor& visit) override {
    if (!db_) return;
    const rocksdb::Slice bound(last);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> item(db_->NewIterator(options));
    for (item->Seek(first); item->Valid(); item->Next()) {
      visit(item->key().ToStringView(), item->value().ToStringView());
    }
    check(item->status(), "read");
  }

 protected:
  void check(const rocksdb::Status& status, std::string_view action) const {
    if (status.ok()) return;
    const auto cause = status.ToString();
    // RocksDB gives a full quota no code of its own.
    const bool no_space = status.IsNoSpace() || cause.find("quota exceeded") != std::string::npos;
    const auto message = fmt::format("cannot {} the journal in {}: {}", action, directory_.string(), cause);
    // A file that the manifest names may be missing.
    if (status.IsCorruption() || status.IsPathNotFound()) throw DamagedJournalError(message);
    throw StorageError(message, no_space);
  }

  void refuse_hidden_damage() const {
    for (const auto& file : list_directory(directory_)) {
      if (file.extension() != ".log") continue;
      if (const auto offset = find_hidden_damage(read_whole_file(file))) {
        check(rocksdb::Status::Corruption(
                  fmt::format("{} is damaged at byte {}", file.filename().string(), *offset)),
              "open");
      }
    }
  }

  /// RocksDB would take a database without CURRENT for a new one, and delete its data.
  [[nodiscard]] bool database_exists() const {
    const auto files = list_directory(directory_);
    const auto has_data = [](const fs::path& file) {
      return file.extension() == ".sst" || file.extension() == ".log";
    };
    if (path_exists(directory_ / "CURRENT")) return true;
    if (std::ranges::any_of(files, has_data))
      check(rocksdb::Status::Corruption("the file CURRENT is missing"), "open");
    return false;
  }

  fs::path directory_;
  std::unique_ptr<rocksdb::DB> db_;
};

class RocksDbWriter final : public RocksDbBase {
 public:
  using RocksDbBase::RocksDbBase;

  void open() override {
    db_.reset();
    auto options = journal_options();
    options.create_if_missing = !database_exists();
    refuse_hidden_damage();
    if (options.create_if_missing) create_durable_directory(directory_);
    rocksdb::DB* db = nullptr;
    // Opening moves the recovered log into a table file, and syncs that.
    check(rocksdb::DB::Open(options, directory_.string(), &db), "open");
    db_.reset(db);
    log_bytes_ = 0;
  }

  void write(const std::vector<StoreWrite>& batch, bool sync) override {
    if (!db_) check(rocksdb::Status::IOError("it is not open"), "write");
    rocksdb::WriteBatch writes;
    for (const auto& [key, value] : batch)
      check(value ? writes.Put(key, *value) : writes.Delete(key), "write");
    log_bytes_ += writes.GetDataSize();
    const bool log_is_full = log_bytes_ >= max_log_bytes;
    rocksdb::WriteOptions options;
    // RocksDB would leave a full log unsynced. Power loss could then take its tail and spare the next log,
    // and recovery would not notice the gap.
    options.sync = sync || log_is_full;
    check(db_->Write(options, &writes), "write");
    if (log_is_full) start_new_log();
  }

  /// Behind RocksDB's back, since its own call aborts in Debian's build if a write has just failed. The
  /// kernel reports a failure to RocksDB's descriptor too, so no later sync can pass over it.
  void sync() override {
    for (const auto& file : list_directory(directory_)) {
      if (file.extension() == ".log") sync_if_there(file);
    }
    sync_if_there(directory_);
  }

 private:
  void start_new_log() {
    rocksdb::FlushOptions options;
    options.wait = false;
    check(db_->Flush(options), "write");
    log_bytes_ = 0;
  }

  std::size_t log_bytes_ = 0;
};

class RocksDbReader final : public RocksDbBase {
 public:
  using RocksDbBase::RocksDbBase;

  void open() override {
    // A writer that flushes meanwhile deletes files that this open needs, and the result is then an error or,
    // worse, a view with a gap. Every flush grows the manifest, which gives it away.
    constexpr int max_tries = 50;
    for (int tries = 0; tries < max_tries; ++tries) {
      db_.reset();
      if (!database_exists()) return;
      const auto before = file_set();
      rocksdb::DB* db = nullptr;
      const auto status = rocksdb::DB::OpenForReadOnly(journal_options(), directory_.string(), &db);
      db_.reset(db);
      if (file_set() != before) continue;
      check(status, "open");
      try {
        return refuse_hidden_damage();
      } catch (const FileError&) {
        if (file_set() == before) throw;
      }
    }
    check(rocksdb::Status::TryAgain("its files keep changing"), "open");
  }

  void write(const std::vector<StoreWrite>&, bool) override {
    check(rocksdb::Status::NotSupported("it is open for reading"), "write");
  }
  void sync() override {}

 private:
  /// Every file's name, and the size of each manifest.
  [[nodiscard]] std::map<std::string, std::uintmax_t> file_set() const {
    std::map<std::string, std::uintmax_t> files;
    for (const auto& file : list_directory(directory_)) {
      const auto name = file.filename().string();
      std::error_code vanished;
      files[name] = name.starts_with("MANIFEST") ? fs::file_size(file, vanished) : 0;
    }
    return files;
  }
};

}  // namespace

std::unique_ptr<JournalStore> make_rocksdb_store(fs::path directory) {
  return std::make_unique<RocksDbWriter>(std::move(directory));
}

std::unique_ptr<JournalStore> make_rocksdb_reader(fs::path directory) {
  return std::make_unique<RocksDbReader>(std::move(directory));
}

std::unique_ptr<JournalStore> open_rocksdb_reader(fs::path directory) {
  auto reader = make_rocksdb_reader(std::move(directory));
  reader->open();
  return reader;
}

}  // namespace perdure
