#include "cluster/net/join_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/input_error.hpp>
#include <span>

#include "cluster/net/private_file.hpp"
#include "cluster/net/tls_context.hpp"
#include "messages/json.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

HostPort address_in(const Json& value) {
  const auto address = value.is_string() ? parse_host_port(value.get<std::string>()) : std::nullopt;
  if (!address) throw std::runtime_error("it has no address of the form HOST:PORT");
  return *address;
}

Credentials credentials_in(const Json& json) {
  try {
    auto credentials = Credentials::from(json);
    const TlsContext usable(credentials, LinkEnd::agent);
    return credentials;
  } catch (const Json::exception&) {
    throw std::runtime_error("it has no credentials");
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("its credentials are damaged ({})", error.what()));
  }
}

JoinFile join_file_from(const Json& json) {
  if (!json.is_object()) throw std::runtime_error("it is not a JSON object");
  JoinFile content{.addresses = {address_in(json.value("address", Json()))},
                   .credentials = credentials_in(json),
                   .finished = json.value("finished", Json()) == true};
  for (const auto& other : json.value("other_addresses", Json::array()))
    content.addresses.push_back(address_in(other));
  if (const auto seconds = find_number(json, "head_timeout"); seconds > 0.0) {
    constexpr double decades = 1e9;
    content.head_timeout =
        std::chrono::duration_cast<Duration>(std::chrono::duration<double>(std::min(*seconds, decades)));
  }
  return content;
}

}  // namespace

void write_join_file(const std::filesystem::path& file, const JoinFile& content) {
  auto others = Json::array();
  for (const auto& address : std::span(content.addresses).subspan(1)) others.push_back(address.text());
  Json json{{"address", content.addresses.front().text()},
            {"other_addresses", others},
            {"head_timeout", seconds_of(content.head_timeout)},
            {"finished", content.finished}};
  json.update(content.credentials.json());
  write_private_json(file, json);
}

std::optional<JoinFile> read_join_file(const std::filesystem::path& file) {
  try {
    const auto json = read_private_json(file);
    if (!json) return std::nullopt;
    return join_file_from(*json);
  } catch (const FileError& error) {
    throw InputError(fmt::format("{}. Give a join file that this user may read.", error.what()));
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{} is no join file: {}. Copy join.json from the run's directory again.",
                                 file.string(), error.what()));
  }
}

}  // namespace perdure::cluster
