// Highway's mathematical functions, each within the range where it is accurate. The C library takes
// the other elements one by one, so no result depends on its neighbours.
#if defined(PLICA_TRANSCENDENTAL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_TRANSCENDENTAL_INL_H_
#undef PLICA_TRANSCENDENTAL_INL_H_
#else
#define PLICA_TRANSCENDENTAL_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstring>
#include <limits>

#include "backend/cpu/formulas.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class V, class M>
struct Attempt {
  V value;
  M is_right;
};

template <plan::Operation kOperation, class D, class V>
HWY_INLINE auto attempt(D d, V x) {
  using T = hn::TFromD<D>;
  using Limits = std::numeric_limits<T>;
  using enum plan::Operation;
  using Outcome = Attempt<V, hn::Mask<D>>;
  const auto within = [&](T low, T high) HWY_ATTR {
    return hn::And(hn::Ge(x, hn::Set(d, low)), hn::Le(x, hn::Set(d, high)));
  };
  const auto up_to = [&](T high) HWY_ATTR { return hn::Le(hn::Abs(x), hn::Set(d, high)); };
  const T largest_exponent = sizeof(T) == 4 ? 88 : 706;
  const T below_one = 1 - Limits::epsilon();
  if constexpr (kOperation == exp) {
    // Highway gives 0 too early for subnormal results, which are rare; far below them it is right.
    const T vanishing = sizeof(T) == 4 ? -105 : -746;
    return Outcome{hn::Exp(d, x),
                   hn::Or(up_to(largest_exponent - 1), hn::Lt(x, hn::Set(d, vanishing)))};
  } else if constexpr (kOperation == expm1) {
    return Outcome{hn::CopySign(hn::Expm1(d, x), x), up_to(largest_exponent)};
  } else if constexpr (kOperation == log) {
    return Outcome{hn::Log(d, x), within(Limits::min(), Limits::max())};
  } else if constexpr (kOperation == log2) {
    return Outcome{hn::Log2(d, x), within(Limits::min(), Limits::max())};
  } else if constexpr (kOperation == log10) {
    return Outcome{hn::Log10(d, x), within(Limits::min(), Limits::max())};
  } else if constexpr (kOperation == log1p) {
    return Outcome{hn::Log1p(d, x), within(-below_one, 1e30F)};
  } else if constexpr (kOperation == sin || kOperation == cos) {
    // Near a root, the rounding of the reduced argument shows.
    const V value = kOperation == sin ? hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Sin(d, x))
                                      : hn::Cos(d, x);
    const auto is_clear = hn::Ge(hn::Abs(value), hn::Mul(hn::Abs(x), hn::Set(d, T{0x1p-18})));
    return Outcome{value, hn::And(up_to(8192), is_clear)};
  } else if constexpr (kOperation == sinh) {
    return Outcome{hn::Sinh(d, x), up_to(largest_exponent / 2)};
  } else if constexpr (kOperation == tanh) {
    return Outcome{hn::Tanh(d, x), up_to(Limits::infinity())};
  } else if constexpr (kOperation == asin) {
    return Outcome{hn::Asin(d, x), up_to(1)};
  } else if constexpr (kOperation == acos) {
    return Outcome{hn::Acos(d, x), up_to(1)};
  } else if constexpr (kOperation == atan) {
    return Outcome{hn::Atan(d, x), up_to(Limits::max())};
  } else if constexpr (kOperation == asinh) {
    return Outcome{hn::Asinh(d, x), up_to(Limits::max())};
  } else if constexpr (kOperation == acosh) {
    return Outcome{hn::Acosh(d, x), within(1, Limits::max())};
  } else {
    static_assert(kOperation == atanh);
    return Outcome{hn::Atanh(d, x), up_to(below_one)};
  }
}

// Works on whole vectors until one has an element out of range, and returns how far it came. That
// vector's arguments are then in `arguments`, and `flags` is 0 where its result is wrong. Vectors
// are loaded as bytes, because elements may be unaligned.
template <plan::Operation kOperation, class T>
HWY_NOINLINE Index attempt_all(const std::byte* from, std::byte* to, Index count, T* arguments,
                               T* flags) {
  const hn::ScalableTag<T> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  for (Index i = 0; i < count; i += kLanes) {
    auto x = hn::Zero(d);
    std::memcpy(static_cast<void*>(&x), from + i * sizeof(T), kLanes * sizeof(T));
    const auto [value, is_right] = attempt<kOperation>(d, x);
    std::memcpy(to + i * sizeof(T), &value, kLanes * sizeof(T));
    if (HWY_LIKELY(hn::AllTrue(d, is_right))) continue;
    hn::StoreU(x, d, arguments);
    hn::StoreU(hn::IfThenElseZero(is_right, hn::Set(d, 1)), d, flags);
    return i;
  }
  return count;
}

template <plan::Operation kOperation, class T>
HWY_NOINLINE void transcendental_vectors(const std::byte* from, std::byte* to, Index count) {
  constexpr Index kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  T arguments[kLanes];
  T flags[kLanes];
  for (Index done = 0; done < count; done += kLanes) {
    done += attempt_all<kOperation>(from + done * sizeof(T), to + done * sizeof(T), count - done,
                                    arguments, flags);
    for (Index i = 0; i < kLanes && done < count; ++i) {
      if (flags[i] != 0) continue;
      const T value = formulas::evaluate<kOperation, T>(arguments[i]);
      std::memcpy(to + (done + i) * sizeof(T), &value, sizeof(T));
    }
  }
}

template <plan::Operation kOperation, class T>
void transcendental(const std::byte* from, const std::byte* /*b*/, const std::byte* /*c*/,
                    std::byte* to, Index count) {
  constexpr Index kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  const Index whole = count - count % kLanes;
  transcendental_vectors<kOperation, T>(from, to, whole);
  if (whole == count) return;
  std::byte tail[kLanes * sizeof(T)] = {};
  std::memcpy(tail, from + whole * sizeof(T), (count - whole) * sizeof(T));
  transcendental_vectors<kOperation, T>(tail, tail, kLanes);
  std::memcpy(to + whole * sizeof(T), tail, (count - whole) * sizeof(T));
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
