#include "cluster/net/uplink.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <random>

#include "cluster/net/basp.hpp"
#include "cluster/net/dialer.hpp"
#include "host/quiet_thread.hpp"
#include "messages/codec.hpp"

namespace perdure::cluster {
namespace {

/// This bounds what either end holds of transfers.
constexpr std::size_t most_open_questions = 4;

/// A connection that dies fails its questions at once, so this is only for a head whose disk hangs.
constexpr auto answer_patience = std::chrono::minutes(10);

constexpr auto shortest_redial = std::chrono::milliseconds(50);
constexpr auto longest_redial = std::chrono::milliseconds(1000);

}  // namespace

class Uplink::Line {
 public:
  explicit Line(UplinkOptions options)
      : options_(std::move(options)), thread_(host::start_quiet_thread([this] { keep_calling(); })) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;

  ~Line() {
    close();
    thread_.join();
  }

  void close() { dialer_.cancel(); }

  void attach(std::function<void(ToNode)> receive) {
    const std::scoped_lock lock(receiver_mutex_);
    receive_ = std::move(receive);
  }

  void send(const ToHead& message) {
    Parcel parcel{Topic::message, encode(message)};
    const std::scoped_lock lock(mutex_);
    if (is_welcome_) courier_->send(std::move(parcel));
  }

  std::string ask(std::string question) {
    std::unique_lock lock(mutex_);
    const auto tag = ++last_tag_;
    const auto connection = connections_ended_;
    const auto is_cut_off = [&] { return !is_welcome_ || connection != connections_ended_; };
    // In turn, so that a long transfer cannot keep a short question out.
    questions_.emplace(tag, std::nullopt);
    changed_.wait(lock, [&] { return is_cut_off() || has_its_turn(tag); });
    if (!is_cut_off()) courier_->send({Topic::exchange, std::move(question), tag});
    changed_.wait_for(lock, answer_patience, [&] { return is_cut_off() || questions_.at(tag); });
    auto answer = std::move(questions_.extract(tag).mapped());
    changed_.notify_all();
    if (!answer) throw HeadUnreachable(is_cut_off() ? "the head is out of reach" : "the head did not answer");
    return std::move(*answer);
  }

 private:
  using Kind = Disconnection::Kind;

  [[nodiscard]] bool has_its_turn(std::uint64_t tag) const {
    return static_cast<std::size_t>(std::distance(questions_.begin(), questions_.find(tag))) <
           most_open_questions;
  }

  void keep_calling() {
    std::minstd_rand dice(std::random_device{}());
    for (auto delay = shortest_redial; true; delay = std::min(2 * delay, longest_redial)) {
      const auto end = call_once();
      if (dialer_.is_cancelled()) return;
      options_.disconnected(end);
      if (end.kind == Kind::lost) delay = shortest_redial;
      // Spread out, so that a head that comes back is not called by all at once.
      dialer_.pause(delay * std::uniform_int_distribution(50, 100)(dice) / 100);
    }
  }

  Disconnection call_once() {
    std::optional<JoinFile> join;
    try {
      join = options_.read_join_file();
      if (!join) return {Kind::unreachable, "the join file is missing"};
      if (join->credentials.run_id() != options_.run_id)
        return {Kind::replaced, "the join file is now another run's"};
      return converse(dialer_.dial(*join));
    } catch (const PeerRefused& refusal) {
      return {Kind::refused, refusal.what()};
    } catch (const std::runtime_error& error) {
      return {join && join->finished ? Kind::finished : Kind::unreachable, error.what()};
    }
  }

  Disconnection converse(HeadCall call) {
    BaspNode node;
    {
      const std::scoped_lock lock(mutex_);
      courier_ = node.call(std::exchange(call.plain, {}), [this, own_host = call.own_host](Parcel parcel) {
        hear(std::move(parcel), own_host);
      });
      courier_->send({Topic::admission, encode(options_.greeting)});
    }
    auto reason = dialer_.carry(*call.tunnel);
    call.tunnel.reset();

    const std::scoped_lock lock(mutex_);
    courier_.reset();
    ++connections_ended_;
    changed_.notify_all();
    if (std::exchange(is_welcome_, false)) return {Kind::lost, std::move(reason)};
    return std::exchange(rebuff_, std::nullopt).value_or(Disconnection{Kind::unreachable, std::move(reason)});
  }

  void hear(Parcel parcel, const std::string& own_host) {
    switch (parcel.topic) {
      case Topic::admission:
        return take_admission(decode<Admission>(parcel.bytes), own_host);
      case Topic::message:
        return deliver(decode<ToNode>(parcel.bytes));
      case Topic::exchange:
        return take_answer(std::move(parcel));
    }
  }

  void take_admission(const Admission& admission, const std::string& own_host) {
    if (std::holds_alternative<Farewell>(admission.body)) return options_.bade_farewell();
    std::unique_lock lock(mutex_);
    if (!courier_) return;
    if (const auto* rebuff = std::get_if<TurnedAway>(&admission.body)) {
      rebuff_ = {Kind::turned_away, rebuff->reason};
      return dialer_.hang_up();
    }
    is_welcome_ = true;
    lock.unlock();
    options_.welcomed(std::get<Welcome>(admission.body), own_host);
  }

  void deliver(ToNode message) {
    const std::scoped_lock lock(receiver_mutex_);
    if (receive_) receive_(std::move(message));
  }

  void take_answer(Parcel answer) {
    const std::scoped_lock lock(mutex_);
    if (const auto open = questions_.find(answer.tag); open != questions_.end())
      open->second = std::move(answer.bytes);
    changed_.notify_all();
  }

  UplinkOptions options_;
  Dialer dialer_;

  std::mutex receiver_mutex_;
  std::function<void(ToNode)> receive_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Courier> courier_;
  bool is_welcome_ = false;
  std::optional<Disconnection> rebuff_;
  std::uint64_t connections_ended_ = 0;
  std::uint64_t last_tag_ = 0;
  std::map<std::uint64_t, std::optional<std::string>> questions_;  // Their answers, by tag.

  std::thread thread_;
};

Uplink::Uplink(UplinkOptions options) : line_(std::make_unique<Line>(std::move(options))) {}

Uplink::~Uplink() = default;

void Uplink::attach_node(const std::string& /*node*/, std::function<void(ToNode)> receive) {
  line_->attach(std::move(receive));
}

void Uplink::send(ToHead message) {
  line_->send(message);
}

std::string Uplink::ask(std::string question) {
  return line_->ask(std::move(question));
}

void Uplink::close() {
  line_->close();
}

}  // namespace perdure::cluster
