#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <perdure/schema/head.hpp>
#include <string>
#include <vector>

namespace perdure {

/// How orders reach a live run: as files in its directory. Unlike a socket, these work from any host that
/// sees the run, at any depth of path, and the file system says whose they are.
///
/// A letter is renamed at each stage, so of a sender who withdraws it and a runtime that takes it, one wins.
/// Writing throws FileError.
class Mailbox {
 public:
  enum class Stage : std::uint8_t { posted, taken, answered };

  struct Letter {
    std::string name;
    std::vector<UserOrder> orders;
  };

  explicit Mailbox(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // The runtime's side.

  /// Makes the folder afresh, so that no order outlasts the session that it was meant for.
  void open();
  /// Oldest first. A stranger's letters, and those that make no sense, are refused here.
  std::vector<Letter> take_letters();
  void answer(const std::string& name, const std::vector<OrderAnswer>& answers) const;
  /// Leaves what a sender has yet to fetch.
  void close() const;

  // A sender's side.

  /// The user that the run belongs to; nothing if it takes no orders just now.
  [[nodiscard]] std::optional<uid_t> owner() const;
  /// Returns the letter's name.
  [[nodiscard]] std::string post(const std::vector<UserOrder>& orders) const;
  /// Nothing if the letter is gone.
  [[nodiscard]] std::optional<Stage> stage_of(const std::string& name) const;
  [[nodiscard]] std::vector<OrderAnswer> fetch_answers(const std::string& name) const;
  /// False if it has been taken.
  [[nodiscard]] bool withdraw(const std::string& name) const;

 private:
  [[nodiscard]] std::filesystem::path file(const std::string& name, Stage stage) const;

  std::filesystem::path folder_;
  uid_t owner_ = 0;
};

}  // namespace perdure
