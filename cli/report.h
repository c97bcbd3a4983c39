// How the commands print.
#pragma once

#include <plica/detail/text.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace plica::cli {

using detail::byte_count, detail::counted, detail::in_quotes, detail::in_quotes_shortened,
    detail::joined;

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

// A name from a file. It is in quotes, with escapes, unless it is plain.
std::string shown(const std::string& name);

// Columns as wide as their cells. The last cell of a row takes the room that it needs.
std::string table(const std::vector<Row>& rows);

std::string json_line(const Json& value);

}  // namespace plica::cli
