#include "cluster/files/head_client.hpp"

#include <algorithm>
#include <optional>

#include "cluster/files/cancellation.hpp"
#include "policy/backoff.hpp"

namespace perdure::cluster {
namespace {

/// Shared among the transfers under way, which bounds the memory that they take.
constexpr std::size_t chunks_in_flight = 8;

constexpr Backoff asking_backoff{.first = std::chrono::milliseconds(5),
                                 .limit = std::chrono::milliseconds(500)};

/// So many are no accident.
constexpr int most_garbled_tries = 20;

FileFrame<FileAnswer> accept_answer(const std::string& packed) {
  auto answer = unpack_frame<FileAnswer>(packed);
  if (const auto* refusal = std::get_if<FileRefusal>(&answer.header.body))
    throw TransferRefused(refusal->obstacle, refusal->detail);
  return answer;
}

class StreamCount {
 public:
  explicit StreamCount(std::atomic<std::size_t>& streams) : streams_(streams) { ++streams_; }
  StreamCount(const StreamCount&) = delete;
  StreamCount& operator=(const StreamCount&) = delete;
  ~StreamCount() { --streams_; }

  [[nodiscard]] std::size_t window() const { return std::max<std::size_t>(1, chunks_in_flight / streams_); }

 private:
  std::atomic<std::size_t>& streams_;
};

}  // namespace

struct HeadClient::Call {
  std::string question;
  bool urgent = false;
  std::condition_variable_any ended;
  bool over = false;
  std::optional<std::string> answer;
  std::string why_not;
};

HeadClient::HeadClient(Ask ask) : ask_(std::move(ask)) {}

HeadClient::~HeadClient() {
  closing_.request_stop();
  for (auto& thread : threads_) thread.join();
}

void HeadClient::ask_each(std::size_t count, const std::function<QuestionFrame(std::size_t)>& make,
                          const std::function<void(std::string_view)>& take, const std::stop_token& stop) {
  const StreamCount stream(streams_);
  std::deque<std::shared_ptr<Call>> calls;
  for (std::size_t next = 0; next < count || !calls.empty(); calls.pop_front()) {
    while (next < count && calls.size() < stream.window())
      calls.push_back(submit(pack_frame(make(next++)), /*urgent=*/false));
    take(settle(std::move(calls.front()), IfAway::keep_trying, stop).bytes);
  }
}

std::shared_ptr<HeadClient::Call> HeadClient::submit(std::string question, bool urgent) {
  auto call = std::make_shared<Call>();
  call->question = std::move(question);
  call->urgent = urgent;
  const std::scoped_lock lock(mutex_);
  queue_.insert(urgent ? queue_.begin() : queue_.end(), call);
  if (queue_.size() > idle_threads_ && threads_.size() <= chunks_in_flight)
    threads_.push_back(host::start_quiet_thread([this] { carry_questions(); }));
  queued_.notify_one();
  return call;
}

FileFrame<FileAnswer> HeadClient::settle(std::shared_ptr<Call> call, IfAway if_away,
                                         const std::stop_token& stop) {
  int garbled = 0;
  for (std::size_t tries = 0;; ++tries) {
    {
      std::unique_lock lock(mutex_);
      call->ended.wait(lock, stop, [&] { return call->over; });
    }
    throw_if_stopped(stop);
    if (!call->answer && if_away == IfAway::give_up) throw HeadUnreachable(call->why_not);
    try {
      if (call->answer) return accept_answer(*call->answer);
    } catch (const TransferRefused& refused) {
      const bool by_accident = refused.obstacle() == FileObstacle::garbled && ++garbled < most_garbled_tries;
      if (!by_accident && refused.obstacle() != FileObstacle::later) throw;
      if (by_accident) tries = 0;
    }
    pause_unless_stopped(asking_backoff.before_retry(tries), stop);
    call = submit(std::move(call->question), call->urgent);
  }
}

void HeadClient::carry_questions() {
  const auto closing = closing_.get_token();
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    queued_.wait(lock, closing, [this] { return !queue_.empty(); });
    --idle_threads_;
    if (closing.stop_requested()) return;
    const auto call = queue_.front().lock();
    queue_.pop_front();
    if (!call) continue;
    lock.unlock();
    try {
      call->answer = ask_(call->question);
    } catch (const std::exception& error) {
      call->why_not = error.what();
    }
    lock.lock();
    call->over = true;
    call->ended.notify_one();
  }
}

}  // namespace perdure::cluster
