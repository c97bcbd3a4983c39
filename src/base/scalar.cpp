#include <plica/scalar.h>

#include <cmath>
#include <limits>

#include "base/convert.h"
#include "base/fail.h"
#include "base/scalar.h"

namespace plica {
namespace {

// Calls `visitor` with the value as int64, uint64, float, double or a complex number, which
// between them hold every element exactly and keep its rounding to narrower types.
template <class Visitor>
auto visit_value(const Scalar& scalar, Visitor visitor) {
  return visit_dtype(scalar.dtype(), [&]<class T>() {
    const T value = load_element<T>(scalar.data());
    if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
      return visitor(convert<std::int64_t>(value));
    } else if constexpr (kIsSmallFloat<T>) {
      return visitor(convert<float>(value));
    } else {
      return visitor(value);
    }
  });
}

template <class Integer, class T>
bool fits(T value) {
  using Limits = std::numeric_limits<Integer>;
  if constexpr (kIsComplex<T>) {
    return fits<Integer>(value.real());
  } else if constexpr (std::is_integral_v<T>) {
    return std::in_range<Integer>(value);
  } else {
    const double whole = std::trunc(value);
    return whole >= static_cast<double>(Limits::min()) && whole < std::ldexp(1.0, Limits::digits);
  }
}

template <class To, class From>
To checked_convert(From value, const Scalar& scalar) {
  if constexpr (kIsComplex<From> && !kIsComplex<To> && !std::is_same_v<To, bool>) {
    if (value.imag() != 0) {
      fail<TypeError>("the value {} has an imaginary part, which {} would lose", to_string(scalar),
                      name(dtype_of<To>));
    }
  }
  if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    if (!fits<To>(value)) {
      fail<OverflowError>("the value {} does not fit {}, which holds {} to {}", to_string(scalar),
                          name(dtype_of<To>), +std::numeric_limits<To>::min(),
                          +std::numeric_limits<To>::max());
    }
  }
  return convert<To>(value);
}

}  // namespace

Scalar::Scalar(DType dtype, const void* bytes) : dtype_(dtype) {
  std::memcpy(bytes_, bytes, itemsize(dtype));
  if (dtype == bool_) bytes_[0] = static_cast<std::byte>(load_element<bool>(bytes));
}

Scalar Scalar::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  return visit_value(*this, [&](auto value) {
    return visit_dtype(dtype,
                       [&]<class To>() { return Scalar(checked_convert<To>(value, *this)); });
  });
}

Scalar converted(const char* operation, const Scalar& value, DType dtype) {
  try {
    return value.to(dtype);
  } catch (const OverflowError& error) {
    fail<OverflowError>("{}: {}", operation, error.what());
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", operation, error.what());
  }
}

std::string to_string(const Scalar& value) {
  if (value.dtype() == bool_) return value.as<bool>() ? "True" : "False";
  return visit_value(value, []<class T>(T number) {
    if constexpr (kIsComplex<T>) {
      return fmt::format("({}{:+}j)", number.real(), number.imag());
    } else {
      return fmt::format("{}", number);
    }
  });
}

}  // namespace plica
