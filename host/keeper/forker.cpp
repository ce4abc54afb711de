#include "host/keeper/forker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <perdure/basics.hpp>

#include "host/keeper/files.hpp"

namespace perdure::host {
namespace {

UniqueFd duplicate(int fd) {
  UniqueFd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw ForkerLost();
  return copy;
}

/// The forker runs the user's code, such as handlers for a fork, so its word is checked.
std::int64_t number_in(const Json& message, const char* name) {
  if (!message.is_object() || !message.contains(name) || !message[name].is_number_integer())
    throw ForkerLost();
  return message[name];
}

}  // namespace

Forker::Forker(pid_t pid, UniqueFd socket)
    : pid_(pid), channel_(std::move(socket)), files_being_read_(open_descriptors(pid)) {
  std::erase_if(files_being_read_, [](const OpenDescriptor& file) { return !has_own_place(file); });
}

Program Forker::start(const Order& order, UniqueFd trial_socket, int cgroup_entrance,
                      const Channel& control) {
  auto output = make_pipe();
  std::vector<int> numbers{STDOUT_FILENO, STDERR_FILENO, trial_fd};
  std::vector<UniqueFd> descriptors;
  descriptors.push_back(duplicate(output.write_end.get()));
  descriptors.push_back(std::move(output.write_end));
  descriptors.push_back(std::move(trial_socket));
  for (const auto& file : files_being_read_) {
    numbers.push_back(file.number);
    descriptors.push_back(open_again(file));
  }
  if (cgroup_entrance >= 0) descriptors.push_back(duplicate(cgroup_entrance));
  auto env = Json::object();
  for (const auto& [name, value] : order.env) env[name] = value;
  const Json request{{"type", "fork"}, {"env", env}, {"descriptors", numbers}};
  channel_.send(request.dump(-1, ' ', false, Json::error_handler_t::replace), std::move(descriptors));

  std::optional<std::string> answer;
  while (!(answer = channel_.next_line())) {
    if (!channel_.open()) throw ForkerLost();
    std::array<pollfd, 2> sources{channel_.poll_entry(), pollfd{control.fd(), POLLRDHUP, 0}};
    ::poll(sources.data(), sources.size(), -1);
    if (sources[1].revents != 0) throw ForkerLost();
    channel_.flush();
    channel_.receive();
  }
  const auto child = static_cast<pid_t>(number_in(Json::parse(*answer, nullptr, false), "pid"));
  // Its negative is signalled, and -1 would mean everyone.
  if (child <= 1) throw ForkerLost();
  ::fcntl(output.read_end.get(), F_SETFL, O_NONBLOCK);
  return {child, std::move(output.read_end)};
}

std::optional<Forker::End> Forker::hear_end() {
  channel_.receive();
  if (const auto line = channel_.next_line()) {
    const auto message = Json::parse(*line, nullptr, false);
    return End{static_cast<int>(number_in(message, "status")),
               static_cast<std::uint64_t>(number_in(message, "max_rss_kib")) * 1024};
  }
  if (!channel_.open()) throw ForkerLost();
  return std::nullopt;
}

/// Through /proc, which gives the very same file even if its name has gone.
UniqueFd Forker::open_again(const OpenDescriptor& file) const {
  const auto link = fmt::format("/proc/{}/fd/{}", pid_, file.number);
  UniqueFd copy(::open(link.c_str(), (file.flags & ~O_NOFOLLOW) | O_CLOEXEC));
  if (!copy) throw ForkerLost();
  ::lseek(copy.get(), static_cast<off_t>(file.offset), SEEK_SET);
  return copy;
}

}  // namespace perdure::host
