#include "support/eager.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/convert.h"

namespace plica::testing {
namespace {

template <class T>
T get(const Eager& array, Index i) {
  return load_element<T>(&array.bytes[i * sizeof(T)]);
}

template <class T>
void put(Eager& array, Index i, T value) {
  std::memcpy(&array.bytes[i * sizeof(T)], &value, sizeof(T));
}

template <class T>
bool is_less(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a.real() < b.real();
  } else {
    return a < b;
  }
}

template <class T>
T combined(Arithmetic operation, T a, T b) {
  using enum Arithmetic;
  if constexpr (kIsSmallFloat<T>) {
    return T(combined<float>(operation, a, b));
  } else if (operation == kMaximum || operation == kMinimum) {
    if (std::isnan(std::real(b))) return b;
    return (operation == kMaximum ? is_less(a, b) : is_less(b, a)) ? b : a;
  } else if constexpr (std::is_integral_v<T>) {
    const std::uint64_t x = convert<std::uint64_t>(a);
    const std::uint64_t y = convert<std::uint64_t>(b);
    return static_cast<T>(operation == kAdd ? x + y : operation == kSubtract ? x - y : x * y);
  } else if (operation == kAdd || operation == kSubtract) {
    return operation == kAdd ? a + b : a - b;
  } else if constexpr (kIsComplex<T>) {  // The operator would treat infinities in its own way.
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return operation == kMultiply ? a * b : a / b;
  }
}

}  // namespace

Eager Eager::of(const Tensor& tensor) {
  Eager array(tensor.dtype(), tensor.size());
  if (tensor.size() == 0) return array;
  const Tensor values = tensor.cpu().copy();
  std::memcpy(array.bytes.data(), values.share().data, array.bytes.size());
  return array;
}

Eager Eager::full(const Scalar& value, Index count) {
  Eager one(value.dtype(), 1);
  std::memcpy(one.bytes.data(), value.data(), one.bytes.size());
  return one.gather(std::vector<Index>(count, 0));
}

Eager Eager::astype(DType to) const {
  if (to == dtype) return *this;
  const Index count = size();
  Eager result(to, count);
  visit_dtype(dtype, [&]<class From>() {
    visit_dtype(to, [&]<class To>() {
      for (Index i = 0; i < count; ++i) put(result, i, convert<To>(get<From>(*this, i)));
    });
  });
  return result;
}

Eager Eager::gather(std::span<const Index> positions) const {
  Eager result(dtype, std::ssize(positions));
  visit_dtype(dtype, [&]<class T>() {
    for (Index i = 0; const Index from : positions)
      put(result, i++, from < 0 ? convert<T>(-from) : get<T>(*this, from));
  });
  return result;
}

void Eager::scatter(std::span<const Index> positions, const Eager& values) {
  visit_dtype(dtype, [&]<class T>() {
    for (Index i = 0; const Index to : positions) put(*this, to, get<T>(values, i++));
  });
}

Eager Eager::running(Arithmetic operation, Index length, Index step) const {
  Eager result = *this;
  visit_dtype(dtype, [&]<class T>() {
    for (Index i = 0, count = size(); i < count; ++i) {
      if (i / step % length > 0)
        put(result, i, combined(operation, get<T>(result, i - step), get<T>(result, i)));
    }
  });
  return result;
}

Eager combine(Arithmetic operation, const Eager& a, const Eager& b) {
  Eager result = a;
  visit_dtype(a.dtype, [&]<class T>() {
    for (Index i = 0, count = a.size(); i < count; ++i)
      put(result, i, combined(operation, get<T>(a, i), get<T>(b, i)));
  });
  return result;
}

Eager choose(const Eager& a, const Eager& b, const Eager& below, const Eager& otherwise) {
  Eager result = otherwise;
  const Index size = itemsize(result.dtype);
  visit_dtype(a.dtype, [&]<class T>() {
    for (Index i = 0, count = a.size(); i < count; ++i) {
      if (is_less(get<T>(a, i), get<T>(b, i)))
        std::memcpy(&result.bytes[i * size], &below.bytes[i * size], size);
    }
  });
  return result;
}

std::optional<Index> first_difference(const Eager& a, const Eager& b) {
  if (a.dtype != b.dtype || a.size() != b.size()) return 0;
  if (a.bytes == b.bytes) return std::nullopt;
  const auto is_same = [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  for (Index i = 0; i < a.size(); ++i) {
    if (std::memcmp(a.at(i).data(), b.at(i).data(), itemsize(a.dtype)) == 0) continue;
    const auto x = a.at(i).as<std::complex<double>>();
    const auto y = b.at(i).as<std::complex<double>>();
    if (is_whole(a.dtype) || !is_same(x.real(), y.real()) || !is_same(x.imag(), y.imag())) return i;
  }
  return std::nullopt;
}

}  // namespace plica::testing
