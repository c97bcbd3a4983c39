#include <plica/detail/files.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"

namespace plica {

Index detail::parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(text.substr(digits));
  unit.erase(0, unit.find_first_not_of(' '));
  unit.erase(unit.find_last_not_of(' ') + 1);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (unit.ends_with('B')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'I';
  const std::size_t prefix = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + digits, amount);
  const bool has_amount = error == std::errc() && end == text.data() + digits;
  if (has_amount && (unit.empty() || (prefix > 0 && (unit.size() == 1 || is_binary)))) {
    const double count = std::round(amount * std::pow(is_binary ? 1024 : 1000, prefix));
    if (count < 0x1p63) return static_cast<Index>(count);
  }
  fail("{} is not a size, such as 4096, 256MiB or 1.5GB", in_quotes_shortened(text));
}

}  // namespace plica
