// The definition of every conversion between element types. The code is free of branches that a
// compiler cannot turn into selects, because the cast kernels vectorise it.
#pragma once

#include <plica/dtype.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/kinds.h"

namespace plica {

template <class T>
inline constexpr bool kIsComplex = kind(dtype_of<T>) == Kind::Complex;
template <class T>
inline constexpr bool kIsSmallFloat = is_small_float(dtype_of<T>);

// Calls `visitor.template operator()<T>()` with the C++ type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
#define PLICA_X(constant, text, Type, family) \
  case constant:                              \
    return visitor.template operator()<Type>();
    PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X
  }
  __builtin_unreachable();
}

// Reads an element that may be unaligned. Any byte other than 0 is true.
template <class T>
[[gnu::always_inline]] inline T load_element(const void* bytes) {
  if constexpr (std::is_same_v<T, bool>) {
    return load_element<std::uint8_t>(bytes) != 0;
  } else {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
    return value;
  }
}

template <class T>
struct FloatFormat;

template <class Bits, int kExponentBits>
struct FloatFormat<SmallFloat<Bits, kExponentBits>> {
  static constexpr int kSignShift = 32 - 8 * sizeof(Bits);
  static constexpr int kMantissaBits = 8 * sizeof(Bits) - 1 - kExponentBits;
  static constexpr int kDropped = 23 - kMantissaBits;
  static constexpr std::uint32_t kRebias = (128U - (1U << (kExponentBits - 1))) << 23;
  static constexpr std::uint32_t kMagnitude = 0x7FFFFFFFU >> kSignShift;
  // e4m3fn spends its top exponent on numbers: it has no infinity, and one NaN.
  static constexpr bool kFinite = kExponentBits == 4;
  static constexpr std::uint32_t kBeyond =
      kFinite ? kMagnitude : kMagnitude >> kMantissaBits << kMantissaBits;
  // A float32 whose last bit weighs as much as this format's smallest subnormal.
  static constexpr std::uint32_t kSubnormalScale = kRebias + ((kDropped + 1U) << 23);
};

[[gnu::always_inline]] inline std::uint32_t select_bits(bool first, std::uint32_t a,
                                                        std::uint32_t b) {
  return b ^ ((a ^ b) & (0U - static_cast<std::uint32_t>(first)));
}

template <class T>
[[gnu::always_inline]] inline float widen_float(T value) {
  using F = FloatFormat<T>;
  const std::uint32_t bits = value.bits;
  if constexpr (F::kRebias == 0) {
    return std::bit_cast<float>(bits << F::kSignShift);
  } else {
    const std::uint32_t magnitude = bits & F::kMagnitude;
    const std::uint32_t shifted = magnitude << F::kDropped;
    const float subnormal = std::bit_cast<float>(F::kSubnormalScale + magnitude) -
                            std::bit_cast<float>(F::kSubnormalScale);
    std::uint32_t wide = select_bits(magnitude < (1U << F::kMantissaBits),
                                     std::bit_cast<std::uint32_t>(subnormal), shifted + F::kRebias);
    // A NaN becomes quiet, as it does in the hardware's conversion.
    const std::uint32_t special = select_bits(magnitude > F::kBeyond, 0x7FC00000U, 0x7F800000U);
    wide = select_bits(magnitude >= F::kBeyond, F::kFinite ? 0x7FC00000U : shifted | special, wide);
    return std::bit_cast<float>(wide | (bits ^ magnitude) << F::kSignShift);
  }
}

template <class T>
[[gnu::always_inline]] inline T narrow_float(float value) {
  using F = FloatFormat<T>;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const std::uint32_t half = (1U << (F::kDropped - 1)) - 1 + ((magnitude >> F::kDropped) & 1U);
  std::uint32_t narrow = (magnitude - F::kRebias + half) >> F::kDropped;
  if constexpr (F::kRebias != 0) {
    // Adding the scale makes the hardware round to the subnormal's last bit.
    const float scaled = std::bit_cast<float>(magnitude) + std::bit_cast<float>(F::kSubnormalScale);
    narrow = select_bits(narrow > F::kBeyond, F::kBeyond, narrow);
    narrow = select_bits(magnitude < F::kRebias + (1U << 23),
                         std::bit_cast<std::uint32_t>(scaled) - F::kSubnormalScale, narrow);
  }
  // float16 keeps the first bits of a NaN, as the hardware's conversion does.
  const std::uint32_t payload =
      std::is_same_v<T, Float16> ? magnitude >> F::kDropped & F::kMagnitude : 0;
  narrow = select_bits(magnitude > 0x7F800000U, F::kBeyond | 1U << (F::kMantissaBits - 1) | payload,
                       narrow);
  T result;
  result.bits = static_cast<decltype(result.bits)>(narrow | (bits ^ magnitude) >> F::kSignShift);
  return result;
}

// Rounding to odd first lets a second rounding give what a single one would.
[[gnu::always_inline]] inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const double back = nearest;
  const std::uint32_t toward_zero =
      std::bit_cast<std::uint32_t>(nearest) - (std::fabs(back) > std::fabs(value) ? 1U : 0U);
  return std::bit_cast<float>(toward_zero | (back != value ? 1U : 0U));
}

// Cuts off the fraction, clamps to the integer's range and turns NaN into 0.
template <class To, class From>
[[gnu::always_inline]] inline To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<From>(Limits::min());
  constexpr From kBeyond = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
  const From above = value > kLowest ? value : (value <= kLowest ? kLowest : From{0});
  const auto whole = static_cast<To>(above < kBeyond ? above : From{0});
  return value >= kBeyond ? Limits::max() : whole;
}

template <class To, class From>
[[gnu::always_inline]] inline To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsSmallFloat<From>) {
    return convert<To>(widen_float(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return To(value);
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.real());
  } else if constexpr (kIsComplex<To>) {
    return To(convert<typename To::value_type>(value));
  } else if constexpr (std::is_same_v<To, Float16> && std::is_same_v<From, double>) {
    return narrow_float<To>(round_to_odd(value));
  } else if constexpr (kIsSmallFloat<To>) {
    // Through float32, as PyTorch and ml_dtypes do.
    return narrow_float<To>(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

}  // namespace plica
