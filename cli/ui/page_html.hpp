#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perdure {

/// How every such page begins.
inline constexpr std::string_view page_opening =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"generator\" "
    "content=\"Perdure\">\n";

/// The whole page, which loads no other file. With `data`, which is JSON, it asks no server for any.
std::string page_html(std::optional<std::string_view> data);

}  // namespace perdure
