#include "io/chunked/fill_value.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/convert.h"
#include "io/little_endian.h"

namespace plica::io {
namespace {

constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr int kBase64Digits = 11;  // Of eight bytes, before one "=".

template <class Number>
Scalar converted_to(DType dtype, Number number) {
  return visit_dtype(dtype, [&]<class T>() { return Scalar(convert<T>(number)); });
}

std::optional<Scalar> float_in(const Json& value, DType dtype) {
  if (value.is_number()) return converted_to(dtype, value.get<double>());
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text == "NaN") return converted_to(dtype, std::nan(""));
  if (text == "Infinity" || text == "-Infinity")
    return converted_to(dtype, text[0] == '-' ? -HUGE_VAL : HUGE_VAL);
  std::uint64_t bits = 0;
  const char* const end = text.data() + text.size();
  if (!text.starts_with("0x") || std::ssize(text) != 2 + 2 * itemsize(dtype) ||
      std::from_chars(text.data() + 2, end, bits, 16).ptr != end) {
    return std::nullopt;
  }
  return Scalar(dtype, little_endian(bits, 8).data());
}

std::optional<Scalar> whole_number_in(const Json& value, DType dtype) {
  if (value.is_boolean()) return converted_to(dtype, value.get<bool>());
  if (!value.is_number()) return std::nullopt;
  const Scalar number = value.is_number_unsigned() ? converted_to(dtype, value.get<std::uint64_t>())
                        : value.is_number_integer() ? converted_to(dtype, value.get<std::int64_t>())
                                                    : converted_to(dtype, value.get<double>());
  return number.as<double>() == value.get<double>() ? std::optional(number) : std::nullopt;
}

Json json_of_float(double value, bool is_strict) {
  if (!is_strict || std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

}  // namespace

Json mask_to_version_3(const Json& value, DType dtype) {
  if (kind(dtype) != Kind::Float || !value.is_number()) return value;
  const std::uint64_t bits = __builtin_bswap64(std::bit_cast<std::uint64_t>(value.get<double>()));
  std::string text;
  for (int shift = 58; shift > 0; shift -= 6) text += kBase64[bits >> shift & 63];
  return text + kBase64[bits << 2 & 63] + '=';
}

Json mask_from_version_3(const Json& value, DType dtype) {
  if (kind(dtype) != Kind::Float || !value.is_string()) return value;
  const auto& text = value.get_ref<const std::string&>();
  if (text.size() != kBase64Digits + 1 || text.find_first_not_of(kBase64) != kBase64Digits)
    return value;
  std::uint64_t bits = 0;
  for (int i = 0; i + 1 < kBase64Digits; ++i) bits = bits << 6 | kBase64.find(text[i]);
  bits = bits << 4 | kBase64.find(text[kBase64Digits - 1]) >> 2;
  return std::bit_cast<double>(__builtin_bswap64(bits));
}

std::optional<Scalar> fill_value_in(const Json& value, DType dtype) {
  if (value.is_null()) return converted_to(dtype, 0.0);
  if (is_whole(dtype)) return whole_number_in(value, dtype);
  if (kind(dtype) == Kind::Float || !value.is_array()) {
    return kind(dtype) == Kind::Float || value.is_number() ? float_in(value, dtype) : std::nullopt;
  }
  std::byte bytes[16] = {};
  const DType real = real_type(dtype);
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<Scalar> part = value.size() == 2 ? float_in(value[i], real) : std::nullopt;
    if (!part) return std::nullopt;
    std::memcpy(bytes + i * itemsize(real), part->data(), itemsize(real));
  }
  return Scalar(dtype, bytes);
}

std::optional<Scalar> fill_value_of(const Details& details, DType dtype) {
  const auto mask = details.attributes.find(kMaskAttribute);
  const std::string& json =
      details.fill.empty() && mask != details.attributes.end() ? mask->second.json : details.fill;
  return json.empty() ? std::nullopt : fill_value_in(parse_json(json, "fill value"), dtype);
}

Json json_of_fill(const Scalar& value, bool is_strict) {
  const Kind of_value = kind(value.dtype());
  if (value.dtype() == bool_) return value.as<bool>();
  if (of_value == Kind::Signed) return value.as<std::int64_t>();
  if (of_value == Kind::Unsigned) return value.as<std::uint64_t>();
  if (of_value == Kind::Float) return json_of_float(value.as<double>(), is_strict);
  const auto both = value.as<std::complex<double>>();
  return Json::array(
      {json_of_float(both.real(), is_strict), json_of_float(both.imag(), is_strict)});
}

}  // namespace plica::io
