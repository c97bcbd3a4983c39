#include "fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace plica::cli {
namespace {

template <class Number>
std::optional<Number> try_number(Text text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

Text trimmed(Text text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::vector<Text> split(Text text, char separator) {
  std::vector<Text> fields;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    fields.push_back(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return fields;
}

Index integer(Text text) {
  if (const auto value = try_number<Index>(text)) return *value;
  throw UsageError(fmt::format("{:?} is not a 64-bit integer", text));
}

Indices integers(Text text, char separator) {
  Indices values;
  for (const Text field : split(text, separator)) values.push_back(integer(field));
  return values;
}

std::optional<Scalar> try_scalar(Text text) {
  if (const auto value = try_number<std::int64_t>(text)) return *value;
  if (const auto value = try_number<std::uint64_t>(text)) return *value;
  if (const auto value = try_number<double>(text)) return *value;
  return std::nullopt;
}

Scalar number(Text text) {
  const std::vector<Text> parts = split(text, '/');
  const std::optional<Scalar> top = parts.empty() ? std::nullopt : try_scalar(parts.front());
  const std::optional<Scalar> bottom = parts.empty() ? std::nullopt : try_scalar(parts.back());
  if (parts.size() > 2 || !top || !bottom)
    throw UsageError(fmt::format("{:?} is not a number", text));
  return parts.size() == 1 ? *top : Scalar(top->as<double>() / bottom->as<double>());
}

Index bytes(Text text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(trimmed(text.substr(digits)));
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (unit.ends_with('B')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'I';
  const std::size_t prefix = unit.empty() ? 0 : Text("KMGT").find(unit[0]) + 1;
  const std::optional<double> amount = try_number<double>(text.substr(0, digits));
  if (amount && (unit.empty() || (prefix > 0 && (unit.size() == 1 || is_binary)))) {
    const double count = std::round(*amount * std::pow(is_binary ? 1024 : 1000, prefix));
    if (count < 0x1p63) return static_cast<Index>(count);
  }
  throw UsageError(fmt::format("{:?} is not a size, such as 4096, 256MiB or 1.5GB", text));
}

}  // namespace plica::cli
