#include "cli/steer/mailbox.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <fstream>
#include <random>

#include "messages/json.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> stage_suffixes{".order", ".taken", ".answer"};
constexpr off_t largest_letter = off_t{64} << 20;

std::optional<struct stat> look_at(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

void write_letter(const fs::path& file, const Json& content) {
  const auto draft = fs::path(file) += ".new";
  overwrite_file(draft, dump(content));
  move_path(draft, file);
}

Json read_letter(const fs::path& file) {
  return Json::parse(std::ifstream(file), nullptr, false);
}

Json orders_json(const std::vector<UserOrder>& orders) {
  auto json = Json::array();
  for (const auto& order : orders) {
    json.push_back({{"verb", name_of(order.verb)}, {"now", order.at_once}});
    if (order.trial) json.back()["trial"] = *order.trial;
  }
  return json;
}

std::optional<UserOrder> order_in(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  const auto verbs = names_of(OrderVerb{});
  const auto* const verb = std::ranges::find(verbs, text_of(json.value("verb", Json())));
  const auto trial = json.value("trial", Json());
  if (verb == verbs.end() || !(trial.is_null() || trial.is_number_unsigned())) return std::nullopt;
  return UserOrder{.verb = static_cast<OrderVerb>(verb - verbs.begin()),
                   .trial = trial.is_null() ? std::nullopt : std::optional(trial.get<TrialId>()),
                   .at_once = json.value("now", Json()) == true};
}

/// Empty unless all of them make sense.
std::vector<UserOrder> orders_in(const Json& json) {
  std::vector<UserOrder> orders;
  if (!json.is_array()) return orders;
  for (const auto& item : json) {
    const auto order = order_in(item);
    if (!order) return {};
    orders.push_back(*order);
  }
  return orders;
}

}  // namespace

void Mailbox::open() {
  std::error_code error;
  fs::remove_all(folder_, error);
  if (::mkdir(folder_.c_str(), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) != 0)
    throw_file_error("create", folder_, {errno, std::generic_category()});
  // A network file system may know this process under another number.
  owner_ = owner().value_or(::geteuid());
}

std::vector<Mailbox::Letter> Mailbox::take_letters() {
  // Someone may have tidied it away.
  if (!owner()) open();
  std::vector<Letter> letters;
  for (const auto& path : list_directory(folder_)) {
    if (path.extension() != stage_suffixes.front()) continue;
    const auto name = path.stem().string();
    const auto taken = file(name, Stage::taken);
    if (::rename(path.c_str(), taken.c_str()) != 0) continue;
    const auto status = look_at(taken);
    if (!status || !S_ISREG(status->st_mode) || status->st_uid != owner_) {
      answer(name, {{.detail = "only the run's owner can steer it"}});
      continue;
    }
    auto orders =
        status->st_size <= largest_letter ? orders_in(read_letter(taken)) : std::vector<UserOrder>();
    if (orders.empty()) {
      answer(name, {{.detail = "the run does not understand the order; use the release that runs it"}});
      continue;
    }
    letters.push_back({name, std::move(orders)});
  }
  return letters;
}

void Mailbox::answer(const std::string& name, const std::vector<OrderAnswer>& answers) const {
  auto json = Json::array();
  for (const auto& each : answers) json.push_back({{"accepted", each.accepted}, {"detail", each.detail}});
  write_letter(file(name, Stage::answered), json);
  ::unlink(file(name, Stage::taken).c_str());
}

void Mailbox::close() const {
  ::rmdir(folder_.c_str());
}

std::optional<uid_t> Mailbox::owner() const {
  const auto status = look_at(folder_);
  return status ? std::optional(status->st_uid) : std::nullopt;
}

std::string Mailbox::post(const std::vector<UserOrder>& orders) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  auto name = fmt::format("{:020}-{:08x}", now.count(), std::random_device()());
  write_letter(file(name, Stage::posted), orders_json(orders));
  return name;
}

std::optional<Mailbox::Stage> Mailbox::stage_of(const std::string& name) const {
  // Listing the folder also makes an NFS client forget that it has seen a name missing.
  std::error_code unreadable;
  const fs::directory_iterator listing(folder_, unreadable);
  // In the order of a letter's life, so that one that moves on meanwhile is still found.
  for (const auto stage : {Stage::posted, Stage::taken, Stage::answered}) {
    if (look_at(file(name, stage))) return stage;
  }
  return std::nullopt;
}

std::vector<OrderAnswer> Mailbox::fetch_answers(const std::string& name) const {
  const auto path = file(name, Stage::answered);
  const auto json = read_letter(path);
  ::unlink(path.c_str());
  if (!json.is_array()) return {{.detail = "the run's answer cannot be read; see `perdure status`"}};
  std::vector<OrderAnswer> answers;
  for (const auto& each : json)
    answers.push_back({.accepted = each.value("accepted", false), .detail = each.value("detail", "")});
  return answers;
}

bool Mailbox::withdraw(const std::string& name) const {
  return ::unlink(file(name, Stage::posted).c_str()) == 0;
}

fs::path Mailbox::file(const std::string& name, Stage stage) const {
  return (folder_ / name) += stage_suffixes.at(static_cast<std::size_t>(stage));
}

}  // namespace perdure
