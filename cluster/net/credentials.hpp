#pragma once

#include <filesystem>
#include <perdure/basics.hpp>
#include <string>

namespace perdure::cluster {

/// What one end of a connection shows, and whom it trusts. All in PEM.
struct Credentials {
  std::string ca{};
  std::string certificate{};
  std::string key{};

  /// Sixteen hexadecimal digits that tell this run from any other.
  [[nodiscard]] std::string run_id() const;

  [[nodiscard]] Json json() const;
  /// Throws Json::exception.
  static Credentials from(const Json& json);
};

/// The head's are good only for a server and the agents' only for a client, so no agent can pose as the head.
struct RunCredentials {
  Credentials head;
  Credentials agent;
};

/// From a new CA, whose key is thrown away: nobody can ever issue another. They do not expire.
RunCredentials issue_credentials();

/// Those kept in the folder, which are issued if there are none. Throws FileError, or InputError if damaged.
RunCredentials load_or_issue_credentials(const std::filesystem::path& folder);

/// Thirty-two hexadecimal digits that nobody has drawn before.
std::string unique_token();

}  // namespace perdure::cluster
