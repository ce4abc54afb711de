// What libFuzzer feeds to the parsers. PERDURE_FUZZ_TARGET chooses one; each may throw only its own refusal.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <perdure/detail/safetensors_file.hpp>
#include <perdure/experiment.hpp>
#include <perdure/input_error.hpp>
#include <sstream>

#include "cli/views/text.hpp"
#include "cluster/files/frame.hpp"
#include "cluster/files/ignore_rules.hpp"
#include "cluster/net/address.hpp"
#include "cluster/net/frame_check.hpp"
#include "cluster/slurm/job_record.hpp"
#include "cluster/slurm/slurm_tools.hpp"
#include "host/conversation.hpp"
#include "host/keeper/output_parser.hpp"
#include "host/symptoms.hpp"
#include "host/text.hpp"
#include "messages/codec.hpp"
#include "search/placeholders.hpp"
#include "search/space.hpp"
#include "storage/write_ahead_log.hpp"

namespace perdure::test {
namespace {

void insist(bool holds, const char* promise) {
  if (holds) return;
  std::fputs(promise, stderr);
  std::abort();
}

template <class Refusal, class Parse>
void allowing(Parse parse) {
  try {
    parse();
  } catch (const Refusal& refusal) {
    insist(!std::string_view(refusal.what()).empty(), "a refusal says why");
  }
}

bool is_safe_on_a_terminal(std::string_view text) {
  return text.find('\x1b') == std::string_view::npos;
}

void fuzz_experiment(const std::string& text) {
  allowing<InputError>([&] {
    const auto settings = parse_settings(text);
    const Space space(settings.space);
    const auto params = space.sample(settings.seed, 0, Assignment(space.size()));
    expand_command(settings.command, {.space = parameter_names(settings.space), .params = params});
  });
}

void fuzz_protocol(const std::string& text) {
  host::Conversation conversation({});
  conversation.invite_offer();
  std::istringstream lines(text);
  allowing<host::ProtocolError>([&] {
    for (std::string line; std::getline(lines, line);) {
      conversation.hear(line);
      conversation.answer({.instruction = line.size() % 2 == 0 ? Instruction::save : Instruction::proceed});
    }
  });
}

void fuzz_output(const std::string& text) {
  host::OutputParser parser({{"loss", R"(loss=(\S+))"}, {"step", R"(step=(\S+))"}}, "loss");
  const auto half = text.size() / 2;
  for (const auto& piece : {text.substr(0, half), text.substr(half) + '\n'}) {
    for (const auto& report : parser.parse(piece)) insist(Json::accept(report), "a report is JSON");
  }
  host::diagnose_output(text);
  host::diagnose_exception(text);
  host::blames_another_rank(text);
  insist(Json::accept(Json(host::plain_text(text)).dump()), "plain text is UTF-8");
  TerminalFilter filter;
  insist(is_safe_on_a_terminal(filter.feed(text) + printable(text) + shell_quote(text)), "text stays text");
}

void fuzz_safetensors(const std::string& bytes) {
  allowing<std::invalid_argument>([&] {
    for (const auto& tensor :
         sdk::parse_tensor_entries(reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()))
      insist(tensor.begin <= tensor.end && tensor.end <= bytes.size(), "a tensor lies inside its file");
  });
}

void fuzz_journal(const std::string& bytes) {
  find_hidden_damage(bytes);
  insist(for_each_whole_batch(bytes, [](std::string_view) {}) <= bytes.size(),
         "no more is lost than there was");
  allowing<DecodeError>([&] { decode<Event>(bytes); });
  allowing<DecodeError>([&] { decode<TrialRecord>(bytes); });
}

void fuzz_cluster(const std::string& text) {
  cluster::FrameCheck().admits(text);
  allowing<cluster::TransferRefused>([&] { cluster::unpack_frame<FileQuestion>(text); });
  allowing<DecodeError>([&] { decode<ToHead>(text); });
  if (const auto place = cluster::parse_host_port(text))
    insist(cluster::parse_host_port(place->text()) == place, "an address reads back");
  allowing<cluster::SlurmError>([&] { cluster::parse_job_record(text, {"7", 1}); });
  allowing<cluster::SlurmError>([&] { cluster::parse_site(text); });
  cluster::IgnoreRules rules;
  const auto end = std::min(text.find('\n'), text.size());
  rules.add(text.substr(0, end));
  std::ignore = rules.ignores(text.substr(std::min(end + 1, text.size())), false);
}

}  // namespace
}  // namespace perdure::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace perdure::test;
  static const std::map<std::string, void (*)(const std::string&)> targets{
      {"experiment", fuzz_experiment},   {"protocol", fuzz_protocol}, {"output", fuzz_output},
      {"safetensors", fuzz_safetensors}, {"journal", fuzz_journal},   {"cluster", fuzz_cluster}};
  static const char* const chosen = std::getenv("PERDURE_FUZZ_TARGET");
  insist(chosen != nullptr && targets.contains(chosen), "run this through scripts/fuzz\n");
  targets.at(chosen)({data, data + size});
  return 0;
}
