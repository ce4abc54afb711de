#include "host/conversation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/errors.hpp"
#include "host/text.hpp"
#include "messages/json.hpp"

namespace perdure::host {
namespace {

constexpr int protocol_version = 1;
constexpr std::size_t max_message_bytes = std::size_t{16} << 20;
constexpr int max_message_depth = 64;
/// Objects keep their order, so reading n keys takes n^2 steps, on a thread that every trial depends on.
constexpr int max_message_keys = 30'000;
constexpr std::size_t max_traceback_bytes = std::size_t{64} << 10;

/// Comes before parsing, which is where the harm of an outsize value is done.
void check_shape(std::string_view line) {
  int depth = 0;
  int keys = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char byte = line[at];
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (byte == '\\') ++at;
    } else if (byte == '}' || byte == ']') {
      --depth;
    } else if ((byte == '{' || byte == '[') && ++depth > max_message_depth) {
      throw ProtocolError(fmt::format("a message is more than {} levels deep", max_message_depth));
    } else if (byte == ':' && ++keys > max_message_keys) {
      throw ProtocolError(fmt::format("a message has more than {} keys; use lists", max_message_keys));
    }
  }
}

Json parse_message(std::string_view line) {
  check_message_size(line.size());
  check_shape(line);
  auto message = Json::parse(line, nullptr, false);
  if (!message.is_object()) {
    throw ProtocolError(fmt::format("a message is not a JSON object in UTF-8: {}", excerpt(line)));
  }
  return message;
}

std::string string_field(const Json& message, const char* name) {
  const auto field = message.find(name);
  return field != message.end() && field->is_string() ? field->get<std::string>() : "";
}

Json take_metrics(Json& message) {
  auto& metrics = message["metrics"];
  if (!metrics.is_object()) {
    throw ProtocolError(fmt::format(R"("metrics" must be an object, not {})", excerpt(dump(metrics))));
  }
  return std::move(metrics);
}

SaveOffer save_offer_of(const Json& message) {
  const auto field = message.find("save");
  if (field == message.end()) return SaveOffer::no;
  for (const auto offer : {SaveOffer::no, SaveOffer::able, SaveOffer::now}) {
    if (text_of(*field) == name_of(offer)) return offer;
  }
  throw ProtocolError(fmt::format(R"("save" must be "no", "able" or "now", not {})", excerpt(dump(*field))));
}

std::optional<std::uint64_t> own_step_of(const Json& message) {
  const auto field = message.find("step");
  if (field == message.end() || !field->is_number_unsigned()) return std::nullopt;
  return field->get<std::uint64_t>();
}

std::uint64_t gpu_bytes(const Json& gpu, const char* name) {
  // Far above any device, and low enough that sums of such figures cannot overflow.
  constexpr std::uint64_t most = std::uint64_t{1} << 50;
  const auto field = gpu.find(name);
  if (field == gpu.end()) return 0;
  if (field->is_number_unsigned() && field->get<std::uint64_t>() <= most) return field->get<std::uint64_t>();
  throw ProtocolError(fmt::format(R"("{}" in "gpu" must be a whole number of bytes from 0 to 2^50, not {})",
                                  name, excerpt(dump(*field))));
}

/// The end of a traceback is what names the error.
std::string shorten_traceback(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  if (text.size() <= max_traceback_bytes) return text;
  auto from = text.size() - max_traceback_bytes;
  while ((static_cast<unsigned char>(text[from]) & 0xc0) == 0x80) ++from;  // Not inside a character.
  return "..." + text.substr(from);
}

StatedFailure failure_of(const Json& message) {
  const auto error = string_field(message, "error");
  const auto text = string_field(message, "message");
  const auto number = message.find("errno");
  return {
      .summary = shorten_traceback(error + (error.empty() || text.empty() ? "" : ": ") + text),
      .traceback = shorten_traceback(string_field(message, "traceback")),
      .disk_full =
          number != message.end() && number->is_number_integer() && means_disk_full(number->get<int>()),
      .out_of_memory = number != message.end() && *number == ENOMEM,
  };
}

Json object_of(const NamedTexts& texts) {
  auto object = Json::object();
  for (const auto& [name, text] : texts) object[name] = text;
  return object;
}

}  // namespace

std::string start_message(const ProcessSpec& spec, const NamedTexts& own_variables) {
  auto shared = Json::object();
  for (const auto& [name, path] : spec.shared) shared[name] = path;
  Json message{
      {"type", "start"},
      {"protocol", protocol_version},
      {"trial", spec.key.trial},
      {"attempt", spec.key.attempt},
      {"rank", spec.key.rank},
      {"world_size", spec.world_size},
      {"seed", spec.seed},
      {"params", spec.params.is_null() ? Json::object() : spec.params},
      {"step", spec.step},
      {"checkpoint", spec.checkpoint.empty() ? Json() : Json(spec.checkpoint)},
      {"dir", spec.trial_dir},
      {"gpu_memory", spec.gpu_allowance.lease},
      {"gpu_limit", spec.gpu_allowance.allocator_limit},
      {"shared", shared},
  };
  if (!own_variables.empty()) message["warm"] = object_of(own_variables);
  return dump(message);
}

std::string offer_declined_message() {
  return dump({{"type", "continue"}});
}

std::string keeper_message(const std::vector<std::string>& command, const NamedTexts& env) {
  return dump({{"type", "keeper"}, {"command", command}, {"env", object_of(env)}});
}

void check_message_size(std::size_t bytes) {
  if (bytes > max_message_bytes) throw ProtocolError("a message is longer than 16 MiB");
}

std::optional<EventBody> Conversation::hear(std::string_view line) {
  auto message = parse_message(line);
  const auto type = string_field(message, "type");
  if (type == "ready") return hear_ready(message);
  if (type == "report" || type == "log" || type == "saved") return hear_request(type, message);
  if (type == "warm") {
    hear_offer(message);
    return std::nullopt;
  }
  if (type != "failed")
    throw ProtocolError(fmt::format(R"(a message has no known "type": {})", excerpt(line)));
  hear_gpu_figures(message);
  failure_ = failure_of(message);
  return std::nullopt;
}

void Conversation::hear_offer(const Json& message) {
  if (has_begun() || !std::exchange(offer_invited_, false))
    throw ProtocolError(R"("warm" must come first, only once, and only if "start" invites it)");
  const auto pid = message.value("pid", Json());
  const auto files = message.value("files", Json::array());
  if (!pid.is_number_unsigned() || !files.is_array() || !std::ranges::all_of(files, &Json::is_string))
    throw ProtocolError(R"("warm" needs a number in "pid", and a list of paths in "files")");
  offer_ = {pid.get<pid_t>(), files.get<std::vector<std::string>>(), string_field(message, "unsafe")};
}

Ready Conversation::hear_ready(const Json& message) {
  if (phase_ != Phase::starting) throw ProtocolError(R"("ready" must come first, and only once)");
  const auto version = message.value("protocol", Json());
  if (version != protocol_version) {
    throw ProtocolError(
        fmt::format("it speaks version {} and this runtime speaks version {}; use a matching SDK",
                    excerpt(dump(version)), protocol_version));
  }
  phase_ = Phase::working;
  return {};
}

EventBody Conversation::hear_request(const std::string& type, Json& message) {
  const auto before = std::exchange(phase_, Phase::awaiting_reply);
  if (before == Phase::awaiting_reply) {
    throw ProtocolError(fmt::format(R"(it sent "{}" before its last request was answered)", type));
  }
  if (type == "saved") {
    if (before != Phase::saving) throw ProtocolError(R"(it sent "saved" without being asked to save)");
    return Saved{};
  }
  auto metrics = take_metrics(message);
  const auto save = save_offer_of(message);
  hear_gpu_figures(message);
  if (type == "log") return Log{std::move(metrics), save};
  return Report{std::move(metrics), save, may_number_steps_ ? own_step_of(message) : std::nullopt};
}

std::optional<std::string> Conversation::answer(const ProcessReply& reply) {
  if (phase_ != Phase::awaiting_reply) return std::nullopt;
  const bool saves = reply.instruction == Instruction::save;
  phase_ = saves ? Phase::saving : Phase::working;
  Json message = {
      {"type", reply.instruction == Instruction::proceed ? "continue" : name_of(reply.instruction)}};
  if (saves) message["dir"] = reply.directory;
  if (std::exchange(allowance_told_, reply.gpu_allowance) != reply.gpu_allowance) {
    message["gpu_memory"] = reply.gpu_allowance.lease;
    message["gpu_limit"] = reply.gpu_allowance.allocator_limit;
  }
  return dump(message);
}

void Conversation::hear_gpu_figures(const Json& message) {
  const auto gpu = message.find("gpu");
  if (gpu == message.end() || gpu->is_null()) return;
  if (!gpu->is_object()) {
    throw ProtocolError(
        fmt::format(R"("gpu" must be an object with "reserved" and "peak", not {})", excerpt(dump(*gpu))));
  }
  const auto reserved = gpu_bytes(*gpu, "reserved");
  // A trial may reset its framework's peak.
  usage_.allocator_peak = std::max({usage_.allocator_peak, reserved, gpu_bytes(*gpu, "peak")});
  usage_.allocator_now = reserved;
}

}  // namespace perdure::host
