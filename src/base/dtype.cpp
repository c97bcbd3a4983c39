#include <plica/dtype.h>

#include <string>

#include "base/convert.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica {

template <class Bits, int kExponentBits>
SmallFloat<Bits, kExponentBits>::SmallFloat(float value)
    : bits(narrow_float<SmallFloat>(value).bits) {}

template <class Bits, int kExponentBits>
SmallFloat<Bits, kExponentBits>::operator float() const {
  return widen_float(*this);
}

template struct SmallFloat<std::uint16_t, 5>;
template struct SmallFloat<std::uint16_t, 8>;
template struct SmallFloat<std::uint8_t, 4>;
template struct SmallFloat<std::uint8_t, 5>;

std::string_view name(DType dtype) {
#define PLICA_X(constant, text, ...) text,
  static constexpr std::string_view kNames[] = {PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)};
#undef PLICA_X
  return kNames[static_cast<int>(dtype)];
}

DType parse_dtype(std::string_view text) {
  for (const DType dtype : kDTypes) {
    if (name(dtype) == text) return dtype;
  }
  fail<TypeError>("there is no element type {}; use one of {}", in_quotes(text),
                  joined(kDTypes, ", ", [](DType dtype) { return name(dtype); }));
}

}  // namespace plica
