#include "cluster/net/name_book.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <perdure/input_error.hpp>

#include "cluster/net/private_file.hpp"

namespace perdure::cluster {
namespace {

constexpr std::string_view name_book_file = "names.json";

}  // namespace

std::string node_name_from(std::string_view wish) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  std::string name(std::ranges::find_if(wish, is_plain), wish.end());
  std::ranges::replace_if(
      name, [&](unsigned char letter) { return !is_plain(letter) && letter != '.' && letter != '_'; }, '-');
  return name.empty() ? "node" : name.substr(0, 64);
}

NameBook::NameBook(std::filesystem::path folder) : folder_(std::move(folder)) {
  const auto kept = read_private_json(folder_ / name_book_file);
  if (!kept) return;
  try {
    kept->at("port").get_to(port_);
    kept->at("names").get_to(names_);
  } catch (const Json::exception&) {
    throw InputError(fmt::format("{} is damaged. Remove it, and nodes are named afresh.",
                                 (folder_ / name_book_file).string()));
  }
}

std::string NameBook::name_for(const std::string& identity, std::string_view wish) {
  if (const auto known = names_.find(identity); known != names_.end()) return known->second;
  const auto stem = node_name_from(wish);
  auto name = stem;
  for (int number = 2; std::ranges::count(names_, name, &Names::value_type::second) > 0; ++number)
    name = fmt::format("{}-{}", stem, number);
  auto more = names_;
  more.emplace(identity, name);
  save(port_, more);
  names_ = std::move(more);
  return name;
}

void NameBook::set_port(std::uint16_t port) {
  if (port != port_) save(port, names_);
  port_ = port;
}

void NameBook::save(std::uint16_t port, const Names& names) const {
  write_private_json(folder_ / name_book_file, {{"port", port}, {"names", names}});
}

}  // namespace perdure::cluster
