#include "runtime/step_checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "messages/seams.hpp"
#include "storage/files.hpp"
#include "storage/open_file.hpp"

namespace perdure {
namespace {

/// Unlike JSON text, CBOR holds NaN, the infinities and any bytes.
constexpr const char* step_checkpoint_file = "trial.cbor";

}  // namespace

void write_step_checkpoint(const std::filesystem::path& directory, const StepCheckpoint& checkpoint) {
  std::string bytes;
  Json::to_cbor({{"step", checkpoint.step}, {"complete", checkpoint.complete}, {"state", checkpoint.state}},
                bytes);
  make_folders(directory);
  OpenFile file(directory / step_checkpoint_file, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(bytes);
  file.close();
}

StepCheckpoint read_step_checkpoint(const std::filesystem::path& directory) {
  const auto path = directory / step_checkpoint_file;
  const auto bytes = read_whole_file(path);
  try {
    auto saved =
        Json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/true, Json::cbor_tag_handler_t::store);
    StepCheckpoint checkpoint{.step = saved.at("step"), .complete = saved.at("complete")};
    checkpoint.state = std::move(saved.at("state"));
    return checkpoint;
  } catch (const Json::exception& error) {
    throw StorageError(fmt::format("{} was not saved by a step function: {}", path.string(), error.what()));
  }
}

}  // namespace perdure
