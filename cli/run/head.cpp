#include "cli/run/head.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>

#include "cli/queries/stored_run.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "cli/views/throttle.hpp"
#include "cluster/files/file_server.hpp"
#include "cluster/net/gateway.hpp"
#include "cluster/net/join_file.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

/// Each agent takes three, and the usual limit is 1024.
void allow_more_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::string name_of_own_node(cluster::NameBook& names, const LocalMachine& machine) {
  const auto host = machine.devices->inventory().name;
  return names.name_for("head " + host, host);
}

}  // namespace

/// Anyone who can reach the port can cause a refusal, so few are told.
class RefusalLog {
 public:
  bool admits(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    if (line == last_ || !throttle_.admits(clock_->now())) return false;
    last_ = line;
    return true;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Clock> clock_ = make_system_clock();
  Throttle throttle_{8, std::chrono::seconds(30)};
  std::string last_;
};

/// Joins the link to the head's own node with the gateway to all others.
class Head::Link final : public NodeLink {
 public:
  Link(NodeLink& local, std::string own_node, cluster::Gateway& gateway)
      : local_(local), own_node_(std::move(own_node)), gateway_(gateway) {}

  void attach_head(std::function<void(ToHead)> receive) override { local_.attach_head(std::move(receive)); }
  void attach_node(const std::string& node, std::function<void(ToNode)> receive) override {
    local_.attach_node(node, std::move(receive));
  }

  void send(ToHead message) override { local_.send(std::move(message)); }
  void send(const std::string& node, ToNode message) override {
    if (auto* launch = std::get_if<Launch>(&message.body); launch != nullptr && launch->gang.nodes > 1) {
      launch->gang.address = gateway_.address_on_this_machine(node);
      if (!launch->gang.address.empty())
        launch->gang.adapter = cluster::adapter_for_gangs(launch->gang.address);
    }
    if (node == own_node_) return local_.send(node, std::move(message));
    gateway_.send(node, message);
  }

 private:
  NodeLink& local_;
  std::string own_node_;
  cluster::Gateway& gateway_;
};

struct Head::State {
  State(ClusterPlan& given, RunLayout run, const Definition& definition, Interposer& interposer)
      : plan(given),
        next(interposer),
        layout(std::move(run)),
        credentials(cluster::load_or_issue_credentials(layout.cluster())),
        files(layout, std::filesystem::path(definition.source.file).parent_path(), definition),
        join{plan.port.addresses, credentials.agent, definition.settings.cluster.head_timeout},
        welcome{.resources = definition.settings.resources,
                .cluster = definition.settings.cluster,
                .shutdown_grace = definition.settings.failure.shutdown_grace,
                .session = cluster::unique_token()} {}

  void say(const std::string& line) const { controls.console->print({printable(line)}); }

  void announce_the_end() {
    gateway->bid_farewell();
    join.finished = true;
    try {
      cluster::write_join_file(layout.join_file(), join);
    } catch (const StorageError&) {
      // An agent that missed the farewell then leaves when its timeout is up.
    }
  }

  ClusterPlan& plan;
  Interposer& next;
  RunLayout layout;
  cluster::RunCredentials credentials;
  cluster::FileServer files;
  cluster::JoinFile join;
  Welcome welcome;
  std::string own_node;
  SessionControls controls;
  RefusalLog refusals;
  std::atomic<bool> is_finished = false;
  std::optional<cluster::Gateway> gateway;
  std::optional<Link> link;
};

Head::Head(ClusterPlan& plan, const RunLayout& layout, const Definition& definition, LocalMachine& machine,
           Interposer& next)
    : state_(std::make_unique<State>(plan, layout, definition, next)) {
  allow_more_descriptors();
  const auto& address = plan.port.addresses.front();
  plan.names.set_port(address.port);
  if (!machine.devices) return;
  state_->own_node = name_of_own_node(plan.names, machine);
  machine.devices = placed_at({.name = state_->own_node,
                               .address = address.host,
                               .adapter = cluster::adapter_for_gangs(address.host)},
                              std::move(machine.devices));
}

Head::~Head() = default;

std::vector<std::string> Head::opening_lines(const std::filesystem::path& directory_as_typed) const {
  std::vector<std::string> lines;
  for (const auto& note : state_->files.notes()) lines.push_back("Note: " + note);
  const auto listening = fmt::format("Listening for agents at {}.", state_->join.addresses.front().text());
  if (state_->plan.slurm) {
    lines.push_back(listening);
    return lines;
  }
  lines.push_back(listening + " Start one on each machine, with this file or a private copy of it:");
  lines.push_back("  perdure agent --join " +
                  shell_quote(RunLayout(directory_as_typed).join_file().native()));
  return lines;
}

World Head::attach(const World& real, SessionControls controls) {
  auto& state = *state_;
  state.controls = controls;
  cluster::write_join_file(state.layout.join_file(), state.join);
  state.gateway.emplace(
      std::move(state.plan.port.socket),
      cluster::GatewayOptions{
          .credentials = state.credentials.head,
          .names = state.plan.names,
          .welcome = state.welcome,
          .receive = [&local = real.link](ToHead message) { local.send(std::move(message)); },
          .serve = [&state](const auto& node,
                            const auto& question) { return state.files.serve(node, question); },
          .refused =
              [&state](const std::string& line) {
                if (state.refusals.admits(line)) state.say(line);
              }});
  auto& link = state.link.emplace(real.link, state.own_node, *state.gateway);
  return state.next.attach({real.clock, real.executor, real.journal, real.checkpoints, link, real.nodes},
                           std::move(controls));
}

void Head::on_start() {
  auto& state = *state_;
  state.next.on_start();
  if (!state.plan.slurm) return;
  try {
    state.plan.slurm->begin(
        state.layout, {[&state](const std::string& line) { state.say(line); }, state.controls.interrupt});
  } catch (const std::exception& error) {
    state.say(fmt::format("Cannot start the agents: {}.", error.what()));
    state.controls.interrupt(true);
  }
}

void Head::on_commit(std::span<const Event> events, const RunState& state) {
  state_->is_finished = run_has_finished(state.run);
  state_->files.on_commit(events, state);
  if (state_->plan.slurm) state_->plan.slurm->on_commit(events, state);
  state_->next.on_commit(events, state);
}

void Head::detach() noexcept {
  auto& state = *state_;
  state.next.detach();
  if (state.is_finished) state.announce_the_end();
  if (state.plan.slurm) state.plan.slurm->end_agents();
  state.link.reset();
  state.gateway.reset();
  state.controls.console->flush();
}

std::optional<std::string> leave_agents_out(const RunLayout& layout, LocalMachine& machine) {
  if (!path_exists(layout.cluster())) return std::nullopt;
  cluster::NameBook names(layout.cluster());
  auto name = name_of_own_node(names, machine);
  machine.devices = placed_at({.name = std::move(name)}, std::move(machine.devices));

  const StoredRun run(layout.root());
  const auto attached = std::ranges::count_if(
      run.state().nodes, [](const auto& node) { return is_attached(node.second.state); });
  const auto& ending = run.state().run.ending;
  if (attached == 0 || (ending && is_final(ending->reason))) return std::nullopt;
  return fmt::format(
      "without --listen or --slurm, this session gives up on {}. Any trial still running there "
      "continues here, from its last checkpoint.",
      counted(static_cast<std::uint64_t>(attached), "agent"));
}

}  // namespace perdure
