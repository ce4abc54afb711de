#include "cluster/files/log_receiver.hpp"

#include <fcntl.h>

#include <fstream>

#include "cluster/files/frame.hpp"
#include "cluster/files/local_files.hpp"
#include "messages/rotated_log.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {

LogReceipts LogReceiver::append(const AppendLogs& request, std::string_view bytes) {
  expected_.require_journal();
  const std::scoped_lock lock(mutex_);
  LogReceipts answer;
  for (const auto& piece : request.pieces) {
    const auto own_bytes = take_bytes(bytes, piece.length);
    auto& receipt = answer.receipts.emplace_back(LogReceipt{.failed = true});
    try {
      if (expected_.has_started(piece.key)) receipt = {.size = write(piece, own_bytes)};
    } catch (const StorageError&) {
      // The agent keeps that log for later, and the others need not wait for it.
    }
  }
  return answer;
}

std::uint64_t LogReceiver::write(const LogPiece& piece, std::string_view bytes) const {
  const auto path = layout_.log(piece.key);
  const auto found = stamp_of(path);
  const auto size = found ? found->size : 0;
  if (piece.rotate && found && size == piece.offset) {
    move_path(path, rotated_log(path));
    return 0;
  }
  if (piece.offset > size || size - piece.offset >= bytes.size()) return size;
  if (!found) {
    make_folders(path.parent_path());
    const std::ofstream as_readable_as_a_keepers(path);
  }
  PlainFile(path, O_WRONLY | O_CREAT).write_at(size, bytes.substr(size - piece.offset));
  return piece.offset + bytes.size();
}

}  // namespace perdure::cluster
