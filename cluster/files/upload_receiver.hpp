#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "cluster/files/expectations.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

/// Writes agents' checkpoints into `staging`, where a trial on the head would, so the journal commits or
/// removes them like any other. All that it has received is on disk, and a later session carries on from
/// there. Thread-safe; calls throw TransferRefused or StorageError.
class UploadReceiver {
 public:
  UploadReceiver(RunLayout layout, const Expectations& expected)
      : layout_(std::move(layout)), expected_(expected) {}

  void write(const std::string& node, const WriteUpload& request, std::string_view bytes);

  /// On return, the upload is as the agent has it, and survives power loss.
  void seal(const std::string& node, const SealUpload& request);

 private:
  struct Incoming;

  void while_awaited(const std::string& node, const UploadPlace& place,
                     const std::function<void(Incoming&)>& work);
  std::shared_ptr<Incoming> incoming_at(const UploadPlace& place);

  RunLayout layout_;
  const Expectations& expected_;
  std::mutex mutex_;
  std::map<std::filesystem::path, std::shared_ptr<Incoming>> incoming_;
};

}  // namespace perdure::cluster
