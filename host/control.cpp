#include "host/control.hpp"

#include <fmt/format.h>

#include <perdure/basics.hpp>

namespace perdure::host {
namespace {

/// A line is this letter and a JSON list of the fields.
template <class Message>
constexpr char control_letter = 0;
template <>
constexpr char control_letter<Order> = 'O';
template <>
constexpr char control_letter<Termination> = 'T';
template <>
constexpr char control_letter<Promotion> = 'P';
template <>
constexpr char control_letter<MemoryQuery> = 'Q';
template <>
constexpr char control_letter<MemoryReading> = 'R';
template <>
constexpr char control_letter<Ending> = 'E';

template <class Visit>
void visit_fields(Order& order, Visit visit) {
  visit(order.command, order.env, order.directory, order.log_file, order.trial_dir, order.params_file,
        order.params, order.patterns, order.metric, order.lockstep, order.watch_memory_closely,
        order.memory_limit, order.cgroup, order.cgroup_version, order.oom_kill_counter);
}

template <class Visit>
void visit_fields(Termination& termination, Visit visit) {
  visit(termination.grace_microseconds, termination.evict, termination.after_failure);
}

template <class Message, class Visit>
  requires std::is_empty_v<Message>
void visit_fields(Message&, Visit visit) {
  visit();
}

template <class Visit>
void visit_fields(MemoryReading& reading, Visit visit) {
  visit(reading.now, reading.peak, reading.answers_query);
}

template <class Visit>
void visit_fields(Ending& ending, Visit visit) {
  visit(ending.start_error, ending.wait_status, ending.terminated, ending.disk_full, ending.output_tail,
        ending.last_words, ending.peak_memory, ending.memory_kill, ending.killed, ending.oom_killer_struck,
        ending.reusable);
}

std::string percent_encode(const std::string& bytes) {
  std::string text;
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (code >= 0x80 || byte == '%') {
      text += fmt::format("%{:02x}", code);
    } else {
      text += byte;
    }
  }
  return text;
}

std::string percent_decode(const std::string& text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%') {
      bytes += static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16));
      at += 2;
    } else {
      bytes += text[at];
    }
  }
  return bytes;
}

void recode_strings(Json& value, std::string (*recode)(const std::string&)) {
  if (value.is_string()) value = recode(value.get_ref<const std::string&>());
  if (!value.is_array()) return;
  for (auto& item : value) recode_strings(item, recode);
}

}  // namespace

template <class Message>
std::string to_control_line(const Message& message) {
  auto list = Json::array();
  auto copy = message;
  visit_fields(copy, [&](auto&... fields) { (list.emplace_back(std::move(fields)), ...); });
  recode_strings(list, percent_encode);
  return control_letter<Message> + list.dump();
}

template <class Message>
bool is_control_line(std::string_view line) {
  return line.starts_with(control_letter<Message>);
}

template <class Message>
Message from_control_line(std::string_view line) {
  auto list = Json::parse(line.substr(1));
  recode_strings(list, percent_decode);
  Message message;
  std::size_t next = 0;
  visit_fields(message, [&](auto&... fields) { (list.at(next++).get_to(fields), ...); });
  return message;
}

template std::string to_control_line(const Order&);
template std::string to_control_line(const Termination&);
template std::string to_control_line(const Ending&);
template std::string to_control_line(const MemoryQuery&);
template std::string to_control_line(const MemoryReading&);
template std::string to_control_line(const Promotion&);
template bool is_control_line<Order>(std::string_view);
template bool is_control_line<Promotion>(std::string_view);
template bool is_control_line<MemoryQuery>(std::string_view);
template bool is_control_line<MemoryReading>(std::string_view);
template MemoryReading from_control_line(std::string_view);
template Order from_control_line(std::string_view);
template Termination from_control_line(std::string_view);
template Ending from_control_line(std::string_view);

}  // namespace perdure::host
