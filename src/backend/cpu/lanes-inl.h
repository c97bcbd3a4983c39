// Vectors to and from memory that may be unaligned, even for its type, and may hold another type.
#if defined(PLICA_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_LANES_INL_H_
#undef PLICA_LANES_INL_H_
#else
#define PLICA_LANES_INL_H_
#endif

#include <hwy/highway.h>
#include <plica/dtype.h>
#include <plica/shape.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/convert.h"

// Highway's fallback has one lane, and cannot cast between lanes of different sizes.
#undef PLICA_HAS_VECTORS
#define PLICA_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
// The instruction sets that convert float16 in hardware. For others, Highway does not round it.
#undef PLICA_HAS_HALVES
#define PLICA_HAS_HALVES \
  (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == PLICA_NEON)

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr Index kLanes = hn::MaxLanes(Tag<T>());
inline constexpr Index kVectorBytes = kLanes<std::uint8_t>;

template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const std::byte* from) {
#if PLICA_HAS_VECTORS
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
#else
  hn::TFromD<D> lanes[hn::MaxLanes(d)];
  std::memcpy(lanes, from, sizeof(lanes));
  return hn::LoadU(d, lanes);
#endif
}

template <class V>
HWY_INLINE void store_lanes(V values, std::byte* to) {
#if PLICA_HAS_VECTORS
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, values), bytes, reinterpret_cast<std::uint8_t*>(to));
#else
  hn::TFromV<V> lanes[hn::MaxLanes(hn::DFromV<V>())];
  hn::StoreU(values, hn::DFromV<V>(), lanes);
  std::memcpy(to, lanes, sizeof(lanes));
#endif
}

template <class D>
HWY_INLINE hn::Vec<D> splat(D d, const std::byte* from) {
  return hn::Set(d, load_element<hn::TFromD<D>>(from));
}

#if PLICA_HAS_VECTORS
// The formulas of maximum and minimum, in which a NaN on either side wins.
template <bool kLarger, class V>
HWY_INLINE V extreme(V a, V b) {
  if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
    return kLarger ? hn::Max(a, b) : hn::Min(a, b);
  } else if constexpr (HWY_ARCH_X86) {
    // These instructions give their second operand if either is NaN.
    return hn::IfThenElse(hn::Eq(a, a), kLarger ? hn::Max(a, b) : hn::Min(a, b), a);
  } else {
    return hn::IfThenElse(hn::AndNot(kLarger ? hn::Gt(a, b) : hn::Lt(a, b), hn::Eq(a, a)), b, a);
  }
}

// The bits of an element of type `Stored` for each lane of `D`.
template <class Stored, class D>
using BitsTag = hn::Rebind<hwy::UnsignedFromSize<sizeof(Stored)>, D>;

// The low bits of each lane. Highway takes several shuffles for what is one instruction of AVX-512.
template <class Narrow, class V>
HWY_INLINE hn::Vec<Narrow> truncated(Narrow narrow, V values) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(hn::TFromV<V>) == 8) {
    return hn::Vec<Narrow>{_mm512_maskz_cvtepi64_epi8(0xFF, values.raw)};
  } else if constexpr (sizeof(hn::TFromV<V>) == 4 && sizeof(hn::TFromD<Narrow>) == 1) {
    return hn::Vec<Narrow>{_mm512_maskz_cvtepi32_epi8(0xFFFF, values.raw)};
  } else
#endif
  {
    return hn::TruncateTo(narrow, values);
  }
}

// These two give the values of `convert`, except that a true bool is a lane with all bits set.
template <class Stored, class D>
HWY_INLINE hn::Vec<D> widened(D d, hn::Vec<BitsTag<Stored, D>> bits) {
  using T = hn::TFromD<D>;
  const hn::RebindToUnsigned<D> whole;
  if constexpr (std::is_same_v<Stored, bool>) {
    hn::Vec<decltype(whole)> wide = hn::Zero(whole);
    if constexpr (sizeof(T) == 1) {
      wide = bits;
    } else if constexpr (sizeof(T) == 8) {
      wide = hn::PromoteTo(whole, hn::PromoteTo(hn::Rebind<std::uint32_t, D>(), bits));
    } else {
      wide = hn::PromoteTo(whole, bits);
    }
    return hn::BitCast(d, hn::VecFromMask(whole, hn::Ne(wide, hn::Zero(whole))));
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(whole, bits)));
  } else {
    const auto values = hn::BitCast(hn::Rebind<Stored, D>(), bits);
    if constexpr (sizeof(Stored) == sizeof(T)) {
      return hn::ConvertTo(d, values);
    } else if constexpr (sizeof(T) == 8) {
      return hn::PromoteTo(d, values);
    } else {
      return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), values));
    }
  }
}

template <class Stored, class D>
HWY_INLINE hn::Vec<BitsTag<Stored, D>> narrowed(D d, hn::Vec<D> values) {
  const BitsTag<Stored, D> narrow;
  const hn::RebindToUnsigned<D> whole;
  const auto all = [&](std::uint32_t value) HWY_ATTR { return hn::Set(whole, value); };
  if constexpr (std::is_same_v<Stored, bool> && sizeof(hn::TFromD<D>) == 1) {
    return hn::And(values, all(1));
  } else if constexpr (std::is_same_v<Stored, bool>) {
    return truncated(narrow, hn::And(hn::BitCast(whole, values), all(1)));
  } else if constexpr (std::is_same_v<Stored, float>) {
    return hn::BitCast(narrow, hn::DemoteTo(hn::Rebind<float, D>(), values));
  } else if constexpr (std::is_same_v<Stored, std::uint8_t>) {
    const auto within =
        hn::IfThenElseZero(hn::Gt(values, hn::Zero(d)), hn::Min(values, hn::Set(d, 255)));
    return truncated(narrow, hn::BitCast(whole, hn::ConvertTo(hn::RebindToSigned<D>(), within)));
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    return hn::BitCast(narrow, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), values));
  } else {
    // The instructions for bfloat16 flush subnormal numbers to 0.
    static_assert(std::is_same_v<Stored, BFloat16>);
    const auto nan = hn::CopySignToAbs(hn::BitCast(d, all(0x7FC00000U)), values);
    const auto bits = hn::BitCast(whole, hn::IfThenElse(hn::Eq(values, values), values, nan));
    const auto half = hn::Add(all(0x7FFF), hn::And(hn::ShiftRight<16>(bits), all(1)));
    return truncated(narrow, hn::ShiftRight<16>(hn::Add(bits, half)));
  }
}
#endif

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
