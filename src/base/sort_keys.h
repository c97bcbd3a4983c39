// Unsigned integers that are ordered as the elements are whose bits they are made of.
#pragma once

#include <plica/dtype.h>
#include <plica/shape.h>

#include <cstdint>

namespace plica {

// The bits of infinity, or 0 unless `type` is a float that has arithmetic.
constexpr std::uint64_t infinity_bits(DType type) {
  if (type == float16) return 0x7C00;
  if (type == bfloat16) return 0x7F80;
  return type == float32 ? 0x7F800000 : type == float64 ? std::uint64_t{0x7FF} << 52 : 0;
}

// The two zeros have one key, and so have all NaN, which are the largest.
template <class Bits>
struct SortKeys {
  static constexpr Bits kAll = static_cast<Bits>(~Bits{0});
  static constexpr Bits kTop = kAll ^ (kAll >> 1);

  SortKeys(DType type, bool descends)
      : infinity(static_cast<Bits>(infinity_bits(type))),
        flipped((kind(type) == Kind::Signed ? kTop : 0) ^ (descends ? kAll : 0)) {}

  [[gnu::always_inline]] Bits key_of(Bits bits) const {
    if (infinity == 0) return bits ^ flipped;
    const Bits size = bits & ~kTop;
    const Bits sign = Bits{0} - (bits >> (8 * sizeof(Bits) - 1));
    const Bits key = kTop + ((size ^ sign) - sign);
    return (size > infinity ? kAll : key) ^ flipped;
  }

  // Gives some zero or NaN for their keys.
  [[gnu::always_inline]] Bits bits_of(Bits key) const {
    key ^= flipped;
    if (infinity == 0) return key;
    return key >= kTop ? key - kTop : (kTop - key) | kTop;
  }

  // For a float, whether `bits_of` would not bring them back.
  [[gnu::always_inline]] bool is_lost(Bits bits) const {
    return (bits == kTop) | (static_cast<Bits>(bits & ~kTop) > infinity);
  }

  Bits infinity;
  Bits flipped;
};

// Calls `visitor` with a zero of the unsigned type of that size.
template <class Visitor>
decltype(auto) visit_bits(Index bytes, const Visitor& visitor) {
  if (bytes == 1) return visitor(std::uint8_t{});
  if (bytes == 2) return visitor(std::uint16_t{});
  if (bytes == 4) return visitor(std::uint32_t{});
  return visitor(std::uint64_t{});
}

}  // namespace plica
