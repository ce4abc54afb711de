#include "messages/json.hpp"

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <perdure/schema/events.hpp>

#include "messages/codec.hpp"

using namespace perdure;

BOOST_AUTO_TEST_CASE(numbers_are_found_by_any_spelling_of_their_key) {
  const auto metrics = Json::parse(R"({"eval": {"top.1": 1, "loss": 2}, "eval/loss": 3, "done": true,
                                       "phase": "0.5", "worst": "-Infinity"})");
  const std::pair<const char*, std::optional<double>> rows[] = {
      {"eval.loss", 2}, {"eval/loss", 3}, {"eval/top.1", 1}, {"done", 1},
      {"phase", {}},    {"eval", {}},     {"eval.", {}},     {"worst", -INFINITY}};
  for (const auto& [key, want] : rows) BOOST_TEST((find_number(metrics, key) == want), key);
}

BOOST_AUTO_TEST_CASE(values_are_the_same_whatever_their_type_but_not_whatever_their_sign) {
  const std::tuple<const char*, const char*, bool> rows[] = {
      {"1", "1.0", true},
      {"0", "-0.0", true},
      {R"({"a": [-1, "b"]})", R"({"a": [-1.0, "b"]})", true},
      {"1", "true", false},
      {"[1]", "[1, 2]", false},
      {"-1", "18446744073709551615", false},
      {R"({"a": [-1]})", R"({"a": [18446744073709551615]})", false}};
  for (const auto& [a, b, same] : rows)
    BOOST_TEST(same_value(Json::parse(a), Json::parse(b)) == same, a << " and " << b);
}

BOOST_AUTO_TEST_CASE(values_come_back_from_the_wire_exactly) {
  const Json params{{"z", 0.1 + 0.2}, {"big", UINT64_MAX}, {"whole", 2.0}, {"text", std::string("a\0é", 4)}};
  const Event event{7, Time(Duration(123)), AttemptStarted{.params = params, .ranks = {{"n", 250}}}};
  const auto copy = decode<Event>(encode(event));
  BOOST_TEST((copy == event));
  BOOST_TEST(dump(std::get<AttemptStarted>(copy.body).params.value()) == dump(params));
}

BOOST_AUTO_TEST_CASE(cut_or_unknown_messages_are_refused) {
  const auto bytes = encode(Event{.body = ActorRestarted{"journal", "killed"}});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    BOOST_CHECK_THROW(decode<Event>(bytes.substr(0, size)), DecodeError);
  }
  BOOST_CHECK_THROW(decode<Event>(encode(Event{.body = RunEnded{static_cast<EndReason>(99)}})), DecodeError);
}
