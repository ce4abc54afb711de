#include <boost/test/unit_test.hpp>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "cluster/net/gateway.hpp"
#include "cluster/net/join_file.hpp"
#include "cluster/net/open_port.hpp"
#include "cluster/net/uplink.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::cluster {
namespace {

template <class T>
class Heard {
 public:
  void add(T item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    changed_.notify_all();
  }

  T next() {
    std::unique_lock lock(mutex_);
    BOOST_REQUIRE(changed_.wait_for(lock, std::chrono::minutes(1), [this] { return !items_.empty(); }));
    auto item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  bool empty() {
    const std::scoped_lock lock(mutex_);
    return items_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<T> items_;
};

struct TestHead {
  TestHead() { listen(credentials.head); }

  void listen(const Credentials& shown, const std::string& host = "127.0.0.1") {
    gateway.reset();
    auto port = open_port({host});
    write_join_file(join_file, {port.addresses, credentials.agent});
    gateway.emplace(std::move(port.socket),
                    GatewayOptions{.credentials = shown,
                                   .names = NameBook(folder.path()),
                                   .welcome = {.resources = {.gpus = 3}},
                                   .receive = [this](ToHead message) { messages.add(std::move(message)); },
                                   .serve = [this](const auto& node,
                                                   const auto& question) { return serve(node, question); },
                                   .refused = [this](const std::string& line) { refusals.add(line); }});
  }

  test::TempDirectory folder;
  std::filesystem::path join_file = folder.path() / "join.json";
  RunCredentials credentials = issue_credentials();
  Serve serve = [](const std::string& node, const std::string& question) { return node + question; };
  Heard<ToHead> messages;
  Heard<std::string> refusals;
  std::optional<Gateway> gateway;
};

struct TestAgent {
  explicit TestAgent(const TestHead& head, Greeting greeting = {"identity", "process", "n"})
      : link({.read_join_file = [&head] { return read_join_file(head.join_file); },
              .run_id = head.credentials.agent.run_id(),
              .greeting = std::move(greeting),
              .welcomed = [this](const Welcome& welcome, const auto&) { welcomes.add(welcome); },
              .disconnected = [this](const Disconnection& why) { disconnections.add(why); },
              .bade_farewell = [this] { farewells.add(true); }}) {
    link.attach_node("", [this](ToNode message) { messages.add(std::move(message)); });
  }

  std::string next_detail_of(Disconnection::Kind kind) {
    auto next = disconnections.next();
    while (next.kind != kind) next = disconnections.next();
    return next.detail;
  }

  Heard<Welcome> welcomes;
  Heard<Disconnection> disconnections;
  Heard<bool> farewells;
  Heard<ToNode> messages;
  Uplink link;
};

bool mentions(const std::string& text, std::string_view words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(transport)

BOOST_AUTO_TEST_CASE(addresses_are_read_as_they_are_written) {
  for (const std::string text : {"n1:7000", "10.0.0.1:0", "[::1]:65535", ":80"})
    BOOST_TEST(parse_host_port(text).value().text() == text);
  for (const std::string text : {"n1", "7000", "n1:", "n1:65536", "n1:-1", "n1:7x", "::1:7000", "[::1]"})
    BOOST_TEST(!parse_host_port(text), text);
}

BOOST_AUTO_TEST_CASE(a_port_is_taken_again_if_it_is_free) {
  auto first = open_port({"127.0.0.1"});
  const auto address = first.addresses.at(0);
  BOOST_CHECK_THROW(open_port(address), std::runtime_error);
  BOOST_TEST(open_port({"127.0.0.1"}, address.port).addresses.at(0).port != address.port);
  first.socket.reset();
  BOOST_TEST(open_port({"127.0.0.1"}, address.port).addresses.at(0).port == address.port);
}

BOOST_AUTO_TEST_CASE(names_are_plain_unique_and_kept) {
  const test::TempDirectory folder;
  BOOST_TEST(NameBook(folder.path()).name_for("a", "n") == "n");
  BOOST_TEST(NameBook(folder.path()).name_for("b", "n") == "n-2");
  BOOST_TEST(NameBook(folder.path()).name_for("c", "n-2") == "n-2-2");
  BOOST_TEST(NameBook(folder.path()).name_for("b", "n") == "n-2");
  BOOST_TEST(NameBook(folder.path()).name_for("d", "../a b\x1b") == "a-b-");
}

BOOST_FIXTURE_TEST_CASE(messages_of_any_size_cross_under_the_connections_name, TestHead) {
  TestAgent agent(*this);
  BOOST_TEST(agent.welcomes.next().resources.gpus == 3U);
  for (const auto size : {std::size_t{1}, std::size_t{17} << 20}) {
    const std::string text(size, 'x');
    agent.link.send({.node = "another", .body = Heartbeat{{.name = "another", .address = text}}});
    BOOST_TEST((messages.next() == ToHead{.node = "n", .body = Heartbeat{{.name = "n", .address = text}}}));
    gateway->send("n", {Launch{.command = {text}}});
    BOOST_TEST((agent.messages.next() == ToNode{Launch{.command = {text}}}));
  }
  auto bidding = std::async(std::launch::async, [this] { gateway->bid_farewell(); });
  BOOST_TEST(agent.farewells.next());
  agent.link.close();
  bidding.get();
}

// With CAF's own connection timeout, about one in eight fails.
BOOST_FIXTURE_TEST_CASE(every_healthy_connection_succeeds_at_the_first_try, TestHead) {
  for (int call = 0; call < 64; ++call) {
    TestAgent agent(*this);
    agent.welcomes.next();
    BOOST_TEST(agent.link.ask("?") == "n?");
    BOOST_TEST(agent.disconnections.empty());
  }
}

BOOST_FIXTURE_TEST_CASE(each_question_gets_its_own_answer, TestHead) {
  TestAgent agent(*this);
  agent.welcomes.next();
  std::vector<std::future<bool>> askers;
  askers.reserve(9);
  for (std::size_t asker = 0; asker < 9; ++asker) {
    askers.push_back(std::async(std::launch::async, [&agent, asker] {
      const std::string question(most_exchange_bytes / 8 * asker, 'q');
      return agent.link.ask(question) == "n" + question;
    }));
  }
  for (auto& asker : askers) BOOST_TEST(asker.get());
}

BOOST_FIXTURE_TEST_CASE(a_slow_answer_holds_up_no_message_and_fails_with_the_connection, TestHead) {
  Heard<bool> asked;
  std::promise<void> release;
  serve = [&asked, released = release.get_future().share()](const auto&, const auto&) {
    asked.add(true);
    released.wait();
    return std::string();
  };
  TestAgent agent(*this);
  agent.welcomes.next();
  auto answer = std::async(std::launch::async, [&] { return agent.link.ask("?"); });
  asked.next();
  agent.link.send({.body = Heartbeat{}});
  BOOST_TEST(messages.next().node == "n");
  agent.link.close();
  BOOST_CHECK_THROW(answer.get(), HeadUnreachable);
  BOOST_CHECK_THROW(agent.link.ask("?"), HeadUnreachable);
  release.set_value();
}

BOOST_FIXTURE_TEST_CASE(an_agent_follows_its_head_to_another_port, TestHead) {
  TestAgent agent(*this);
  for (const auto* host : {"localhost", "127.0.0.1"}) {
    BOOST_TEST(agent.welcomes.next().node == "n");
    BOOST_TEST(agent.link.ask("?") == "n?");
    listen(credentials.head, host);
  }
}

BOOST_FIXTURE_TEST_CASE(a_twin_waits_until_the_first_has_gone, TestHead) {
  std::optional<TestAgent> first(std::in_place, *this);
  first->welcomes.next();
  TestAgent twin(*this, {"identity", "another process", "n"});
  BOOST_TEST(mentions(twin.next_detail_of(Disconnection::Kind::turned_away), "node n is connected already"));
  BOOST_TEST(first->link.ask("?") == "n?");
  first.reset();
  BOOST_TEST(twin.welcomes.next().node == "n");
}

BOOST_FIXTURE_TEST_CASE(a_process_replaces_its_own_stale_connection, TestHead) {
  TestAgent stale(*this);
  stale.welcomes.next();
  TestAgent fresh(*this);
  BOOST_TEST(fresh.welcomes.next().node == "n");
  gateway->send("n", {Acknowledge{}});
  BOOST_TEST((fresh.messages.next() == ToNode{Acknowledge{}}));
}

BOOST_FIXTURE_TEST_CASE(a_join_file_cannot_pose_as_the_head, TestHead) {
  listen(credentials.agent);
  TestAgent agent(*this);
  BOOST_TEST(mentions(agent.next_detail_of(Disconnection::Kind::refused), "for the other end"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::cluster
