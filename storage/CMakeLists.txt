perdure_library(storage
  SOURCES checkpoint_store.cpp digest.cpp files.cpp journal.cpp open_file.cpp rank_merge.cpp rocksdb_store.cpp
          salvage.cpp shared_plan.cpp shared_source.cpp shared_store.cpp strays.cpp write_ahead_log.cpp
  PUBLIC perdure_messages
  PRIVATE RocksDB::rocksdb-shared PkgConfig::xxhash)
