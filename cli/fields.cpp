#include "fields.h"

#include <fmt/format.h>
#include <plica/detail/files.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>
#include <utility>

namespace plica::cli {
namespace {

// Not "i8" and "u8", which are bytes to some and 64 bits to NumPy.
constexpr std::pair<Text, DType> kShortTypeNames[] = {
    {"bf16", bfloat16},         {"fp16", float16},
    {"f16", float16},           {"fp32", float32},
    {"f32", float32},           {"fp64", float64},
    {"f64", float64},           {"fp8_e4m3", float8_e4m3fn},
    {"f8_e4m3", float8_e4m3fn}, {"fp8_e5m2", float8_e5m2},
    {"f8_e5m2", float8_e5m2}};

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
  try {
    return detail::parse_bytes(text);
  } catch (const ValueError& error) {
    throw UsageError(error.what());
  }
}

DType element_type(Text text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const auto& [short_name, dtype] : kShortTypeNames) {
    if (short_name == lower) return dtype;
  }
  try {
    return parse_dtype(lower);
  } catch (const TypeError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace plica::cli
