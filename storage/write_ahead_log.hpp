#pragma once

#include <functional>
#include <optional>
#include <string_view>

// RocksDB's log, read in ways that RocksDB has no call for.
namespace perdure {

/// The offset of a damaged header that has sound records after it. RocksDB would take that for the end of the
/// log, and say nothing.
std::optional<std::size_t> find_hidden_damage(std::string_view log);

/// Visits every batch that is whole, going on after any damage. Returns how many bytes were passed over, not
/// counting a last record that was only cut short.
std::size_t for_each_whole_batch(std::string_view log, const std::function<void(std::string_view)>& visit);

}  // namespace perdure
