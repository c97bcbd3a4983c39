#include "report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace plica::cli {

std::string shown(const std::string& name) {
  const std::string quoted = in_quotes(name);
  return name.empty() || quoted.size() > name.size() + 2 || name.find(' ') != std::string::npos
             ? quoted
             : name;
}

std::string table(const std::vector<Row>& rows) {
  // A longer cell pushes only its own row along.
  constexpr std::size_t kWidest = 100;
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidest));
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      text += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace plica::cli
