#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "experiment_file/node.hpp"

// Typed access to a document. Whatever does not fit is refused with its place, its key and what would fit.
namespace perdure {

/// One value of a document. The document and the notes must outlive it.
class Field {
 public:
  Field(const Node& node, std::string key, std::vector<std::string>& notes)
      : node_(&node), key_(std::move(key)), notes_(&notes) {}

  /// Its name in the map that holds it.
  [[nodiscard]] const std::string& name() const { return node_->key; }
  [[nodiscard]] Json json() const { return node_->json(); }
  [[nodiscard]] bool is_map() const { return node_->kind == Node::Kind::map; }
  [[nodiscard]] bool is_list() const { return node_->kind == Node::Kind::list; }
  [[nodiscard]] bool is_null() const { return node_->kind == Node::Kind::scalar && node_->scalar.is_null(); }
  [[nodiscard]] bool is_number() const { return as_number().has_value(); }
  /// It is `false`, `no` or `off`.
  [[nodiscard]] bool is_off() const;
  [[nodiscard]] bool is_on() const;
  /// It is a list like `[0,1, 0,5]` or `[0,1]`, whose commas may be meant to mark decimals.
  [[nodiscard]] bool has_doubtful_comma() const { return node_->has_doubtful_comma; }

  [[nodiscard]] std::vector<Field> entries() const;
  [[nodiscard]] std::vector<Field> items() const;
  /// The same, each with its position in its key, for items that are too large to be told by their value.
  [[nodiscard]] std::vector<Field> numbered_items() const;
  /// The entry of a map, even if it is null.
  [[nodiscard]] std::optional<Field> find(std::string_view name) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string nonempty_text() const;
  [[nodiscard]] bool boolean() const;
  /// A finite number that keeps its type, integer or float. It may be written in quotes.
  [[nodiscard]] Json exact_number() const;
  [[nodiscard]] double number() const { return exact_number().get<double>(); }
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least = std::numeric_limits<std::int64_t>::min()) const;
  [[nodiscard]] std::uint64_t count(std::uint64_t least) const;
  /// At least `least`, or -1 for no limit.
  [[nodiscard]] std::int64_t limit(std::int64_t least) const;
  /// A number of seconds, or text with units.
  [[nodiscard]] Duration duration() const;
  [[nodiscard]] Duration positive_duration() const;

  /// One of `names`, in any letter case.
  [[nodiscard]] std::string one_of(const std::vector<std::string>& names) const;

  [[noreturn]] void refuse(std::string_view problem) const { refuse_input(node_->origin, key_, problem); }
  /// Says what it must be, and what it is.
  [[noreturn]] void expect(std::string_view wanted) const;
  void note(std::string_view warning) const;

 private:
  [[nodiscard]] std::optional<Json> as_number() const;
  [[nodiscard]] std::optional<Json> as_whole_number() const;
  [[nodiscard]] Field inner(const Node& child) const;
  [[nodiscard]] std::vector<Field> children() const;

  const Node* node_;
  std::string key_;
  std::vector<std::string>* notes_;
};

/// A map of settings. It remembers which keys were asked for, so that `finish` can refuse the others.
class Section {
 public:
  explicit Section(Field map);

  /// Nothing if the key is absent or null.
  std::optional<Field> take(const std::string& key);

  /// `elsewhere` holds the dotted names of settings that a stray key may have been meant for.
  void finish(const std::vector<std::string>& elsewhere = {}) const;

 private:
  Field map_;
  std::vector<std::string> known_;
};

}  // namespace perdure
