# The parsers' own files, and not their libraries, which would bring CAF and RocksDB into the build.
set(parsers
  cli/views/text.cpp cluster/files/frame.cpp cluster/files/ignore_rules.cpp cluster/net/address.cpp
  cluster/slurm/job_record.cpp cluster/slurm/slurm_tools.cpp host/conversation.cpp host/keeper/output_parser.cpp
  host/signatures.cpp host/symptoms.cpp host/text.cpp storage/write_ahead_log.cpp)
list(TRANSFORM parsers PREPEND "${PROJECT_SOURCE_DIR}/")

# Other builds know of it only so that the linter does.
add_library(perdure_fuzz_targets OBJECT EXCLUDE_FROM_ALL targets.cpp)
target_link_libraries(perdure_fuzz_targets
  PUBLIC perdure::trial perdure_experiment_file perdure_search PkgConfig::re2 PkgConfig::xxhash)
perdure_compile_options(perdure_fuzz_targets)

if(PERDURE_SANITIZE MATCHES "fuzzer")
  add_executable(perdure_fuzzer ${parsers})
  target_link_libraries(perdure_fuzzer PRIVATE perdure_fuzz_targets)
  perdure_compile_options(perdure_fuzzer)
  target_link_options(perdure_fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(perdure_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
