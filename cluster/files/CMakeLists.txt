perdure_library(cluster_files
  SOURCES agent_files.cpp copy_cache.cpp copying_attempt.cpp copying_launcher.cpp digest_index.cpp expectations.cpp
          file_server.cpp folder_filter.cpp folder_survey.cpp frame.cpp head_client.cpp ignore_rules.cpp
          local_files.cpp log_cursor.cpp log_receiver.cpp log_shipper.cpp manifest.cpp served_tree.cpp sharing.cpp
          tree_download.cpp tree_library.cpp tree_upload.cpp upload_receiver.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_host_base perdure_policy perdure_storage PkgConfig::xxhash Threads::Threads)
