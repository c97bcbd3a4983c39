#include "base/text.h"

#include <fmt/format.h>

#include <array>

namespace plica::detail {

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

std::string in_quotes_shortened(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return in_quotes(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string byte_count(Index bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

std::string counted(Index count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace plica::detail
