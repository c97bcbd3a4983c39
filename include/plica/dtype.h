#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace plica {

/// A floating-point format that C++ lacks, held as its bits. Conversion rounds to nearest even.
template <class Bits, int kExponentBits>
struct SmallFloat {
  Bits bits;

  SmallFloat() = default;
  explicit SmallFloat(float value);
  operator float() const;
};
using Float16 = SmallFloat<std::uint16_t, 5>;
using BFloat16 = SmallFloat<std::uint16_t, 8>;
using Float8E4M3FN = SmallFloat<std::uint8_t, 4>;
using Float8E5M2 = SmallFloat<std::uint8_t, 5>;

// Every element type, as X(constant, name, C++ type, kind).
#define PLICA_DETAIL_FOR_EACH_DTYPE(X)                          \
  X(bool_, "bool", bool, Bool)                                  \
  X(int8, "int8", std::int8_t, Signed)                          \
  X(int16, "int16", std::int16_t, Signed)                       \
  X(int32, "int32", std::int32_t, Signed)                       \
  X(int64, "int64", std::int64_t, Signed)                       \
  X(uint8, "uint8", std::uint8_t, Unsigned)                     \
  X(uint16, "uint16", std::uint16_t, Unsigned)                  \
  X(uint32, "uint32", std::uint32_t, Unsigned)                  \
  X(uint64, "uint64", std::uint64_t, Unsigned)                  \
  X(float16, "float16", plica::Float16, Float)                  \
  X(bfloat16, "bfloat16", plica::BFloat16, Float)               \
  X(float32, "float32", float, Float)                           \
  X(float64, "float64", double, Float)                          \
  X(complex64, "complex64", std::complex<float>, Complex)       \
  X(complex128, "complex128", std::complex<double>, Complex)    \
  X(float8_e4m3fn, "float8_e4m3fn", plica::Float8E4M3FN, Float) \
  X(float8_e5m2, "float8_e5m2", plica::Float8E5M2, Float)

/// An element type. Each is also a constant of this namespace: `plica::float32`, `plica::bool_`.
enum class DType : std::uint8_t {
#define PLICA_X(constant, ...) constant,
  PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X
};

#define PLICA_X(constant, ...) inline constexpr DType constant = DType::constant;
PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X

/// Every element type.
inline constexpr DType kDTypes[] = {
#define PLICA_X(constant, ...) constant,
    PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X
};

/// The family of an element type.
enum class Kind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex };

/// The family of `dtype`.
constexpr Kind kind(DType dtype) {
#define PLICA_X(constant, text, Type, family) Kind::family,
  constexpr Kind kKinds[] = {PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)};
#undef PLICA_X
  return kKinds[static_cast<int>(dtype)];
}

/// The bytes in one element.
constexpr int itemsize(DType dtype) {
#define PLICA_X(constant, text, Type, family) sizeof(Type),
  constexpr int kSizes[] = {PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)};
#undef PLICA_X
  return kSizes[static_cast<int>(dtype)];
}

/// Whether `dtype` is a signed or an unsigned integer.
constexpr bool is_integer(DType dtype) {
  return kind(dtype) == Kind::Signed || kind(dtype) == Kind::Unsigned;
}

/// The type of a complex number's parts. Any other type is its own.
constexpr DType real_type(DType dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}

/// NumPy's name for `dtype`: "float32".
std::string_view name(DType dtype);

/// The element type called `text`. Throws `TypeError` if there is none.
DType parse_dtype(std::string_view text);

namespace detail {
// Bool or an integer.
constexpr bool is_whole(DType dtype) { return dtype == bool_ || is_integer(dtype); }

// Whether NumPy has the type of its own, without ml_dtypes.
constexpr bool is_numpy_type(DType dtype) {
  return dtype != bfloat16 && dtype != float8_e4m3fn && dtype != float8_e5m2;
}

template <class T>
consteval int dtype_number() {
  // Integers match by size and sign, so that `long` and `long long` both do.
#define PLICA_X(constant, text, Type, family)                                    \
  if (std::is_same_v<T, Type> ||                                                 \
      (std::is_integral_v<T> && sizeof(T) == sizeof(Type) &&                     \
       Kind::family == (std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned))) { \
    return static_cast<int>(constant);                                           \
  }
  PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X
  return -1;
}
}  // namespace detail

/// A C++ type that a tensor can hold.
template <class T>
concept Element = detail::dtype_number<std::remove_cv_t<T>>() >= 0;

/// The element type of the C++ type `T`.
template <Element T>
inline constexpr DType dtype_of = static_cast<DType>(detail::dtype_number<std::remove_cv_t<T>>());

}  // namespace plica
#pragma GCC visibility pop
