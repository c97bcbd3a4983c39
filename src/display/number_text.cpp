#include "display/number_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace plica {
namespace {

constexpr int kMostDecimals = 8;

struct Digits {
  std::string whole;  // With its sign.
  std::string fraction;
  int exponent = 0;
};

template <class... Precision>
Digits digits_of(double value, std::chars_format format, Precision... precision) {
  std::array<char, 400> buffer{};  // Holds any double in fixed notation.
  std::to_chars(buffer.data(), buffer.data() + buffer.size() - 1, value, format, precision...);
  std::string text = buffer.data();
  Digits digits;
  if (const std::size_t e = text.find('e'); e != std::string::npos) {
    digits.exponent = std::stoi(text.substr(e + 1));
    text.resize(e);
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  digits.whole = text.substr(0, point);
  digits.fraction = text.substr(std::min(point + 1, text.size()));
  digits.fraction.resize(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

// The number with the fewest digits that `dtype` rounds to `value`.
double shortest(double value, DType dtype) {
  for (int decimals = 0; dtype != float64 && decimals <= kMostDecimals; ++decimals) {
    const std::string text = fmt::format("{:.{}e}", value, decimals);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (Scalar(rounded).to(dtype).as<double>() == value) return rounded;
  }
  return value;
}

bool needs_exponents(const std::vector<double>& values) {
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= 1e8 || smallest < 1e-4 || largest / smallest > 1e3;
}

// Lines the numbers up at their points.
std::vector<std::string> float_texts(const std::vector<double>& values, DType dtype, bool signs) {
  const bool scientific = needs_exponents(values);
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  std::vector<Digits> numbers;
  std::size_t decimals = 0;
  std::size_t exponent_digits = 2;
  for (const double value : values) {
    Digits& digits = numbers.emplace_back();
    if (!std::isfinite(value)) continue;
    digits = digits_of(shortest(value, dtype), format);
    if (digits.fraction.size() > kMostDecimals) digits = digits_of(value, format, kMostDecimals);
    decimals = std::max(decimals, digits.fraction.size());
    if (std::abs(digits.exponent) >= 100) exponent_digits = 3;
  }

  std::vector<std::string> texts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Digits& digits = numbers[i];
    std::string text = std::isnan(values[i]) ? "nan" : (values[i] < 0 ? "-inf" : "inf");
    if (std::isfinite(values[i]) && scientific) {
      text = fmt::format("{}.{:0<{}}e{:+0{}}", digits.whole, digits.fraction, decimals,
                         digits.exponent, exponent_digits + 1);
    } else if (std::isfinite(values[i])) {
      text = fmt::format("{}.{:<{}}", digits.whole, digits.fraction, decimals);
    }
    texts.push_back(signs && text[0] != '-' ? "+" + text : text);
  }
  return texts;
}

std::vector<std::string> aligned(std::vector<std::string> texts, std::size_t width = 0) {
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

std::vector<std::string> complex_texts(const Tensor& tensor) {
  const DType real = tensor.dtype() == complex64 ? float32 : float64;
  const Tensor pairs = tensor.reshape({tensor.size()}).bitcast(real);
  const auto part = [&](int which) {
    return aligned(float_texts(pairs[{ellipsis, which}].to_vector<double>(), real, which == 1));
  };
  std::vector<std::string> texts = part(0);
  std::vector<std::string> imaginary = part(1);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts[i] += imaginary[i].insert(imaginary[i].find_last_not_of(' ') + 1, 1, 'j');
  }
  return texts;
}

template <class T>
std::vector<std::string> whole_texts(const Tensor& tensor, std::size_t width = 0) {
  std::vector<std::string> texts;
  for (const T value : tensor.to_vector<T>()) texts.push_back(to_string(Scalar(value)));
  return aligned(std::move(texts), width);
}

}  // namespace

std::vector<std::string> element_texts(const Tensor& tensor) {
  switch (kind(tensor.dtype())) {
    case Kind::Bool:
      return whole_texts<bool>(tensor, tensor.ndim() > 0 ? std::string_view("False").size() : 0);
    case Kind::Signed:
      return whole_texts<std::int64_t>(tensor);
    case Kind::Unsigned:
      return whole_texts<std::uint64_t>(tensor);
    case Kind::Float:
      return aligned(float_texts(tensor.to_vector<double>(), tensor.dtype(), false));
    case Kind::Complex:
      return complex_texts(tensor);
  }
  return {};
}

}  // namespace plica
