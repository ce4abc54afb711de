#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace perdure::cluster {

/// The wish, cut to 64 letters, digits, dots, dashes and underscores, and beginning with a letter or digit.
std::string node_name_from(std::string_view wish);

/// What a head remembers of its cluster from one session to the next. Changes throw FileError.
class NameBook {
 public:
  /// Reads the folder, which need not exist. Throws FileError, or InputError if the book is damaged.
  explicit NameBook(std::filesystem::path folder);

  /// The name that this identity has always had, or else the first of WISH, WISH-2... that no other has had.
  std::string name_for(const std::string& identity, std::string_view wish);

  /// That it last listened on, or 0.
  [[nodiscard]] std::uint16_t port() const { return port_; }
  void set_port(std::uint16_t port);

 private:
  using Names = std::map<std::string, std::string>;

  void save(std::uint16_t port, const Names& names) const;

  std::filesystem::path folder_;
  std::uint16_t port_ = 0;
  Names names_;  // By identity.
};

}  // namespace perdure::cluster
