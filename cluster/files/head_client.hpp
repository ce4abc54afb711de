#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "cluster/exchange.hpp"
#include "cluster/files/frame.hpp"

namespace perdure::cluster {

using QuestionFrame = FileFrame<FileQuestion>;

/// Puts an agent's questions to the head, and repeats those that are lost, damaged or put off. Only its own
/// threads wait in `Ask`, so a caller can be stopped at any moment. Thread-safe.
///
/// Calls throw TransferRefused, or TransferCancelled once `stop` is requested.
class HeadClient {
 public:
  enum class IfAway : std::uint8_t { keep_trying, give_up };

  explicit HeadClient(Ask ask);
  HeadClient(const HeadClient&) = delete;
  HeadClient& operator=(const HeadClient&) = delete;
  /// Waits for the calls of `Ask` that are under way.
  ~HeadClient();

  /// Goes ahead of the chunks that are waiting. To give up is to throw HeadUnreachable.
  template <class Body>
  Body ask(const QuestionFrame& question, IfAway if_away, const std::stop_token& stop) {
    auto answer = settle(submit(pack_frame(question), /*urgent=*/true), if_away, stop);
    if (auto* body = std::get_if<Body>(&answer.header.body)) return std::move(*body);
    throw TransferRefused(FileObstacle::failed, "the head answered another question");
  }

  /// Keeps several questions on their way. `take` gets the bytes of each answer, in order.
  void ask_each(std::size_t count, const std::function<QuestionFrame(std::size_t)>& make,
                const std::function<void(std::string_view)>& take, const std::stop_token& stop);

 private:
  struct Call;

  std::shared_ptr<Call> submit(std::string question, bool urgent);
  FileFrame<FileAnswer> settle(std::shared_ptr<Call> call, IfAway if_away, const std::stop_token& stop);
  void carry_questions();

  Ask ask_;
  std::atomic<std::size_t> streams_ = 0;
  std::stop_source closing_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  /// A call that its caller has dropped is not made.
  std::deque<std::weak_ptr<Call>> queue_;
  std::size_t idle_threads_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace perdure::cluster
