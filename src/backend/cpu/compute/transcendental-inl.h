// Highway's mathematical functions, each within the range where it is accurate. The C library takes
// the other elements one by one, so no result depends on its neighbours. It also takes those whose
// result may be a whole number that Highway misses, unless whole arrays of them are common.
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
#include <numbers>

#include "backend/cpu/compute/formulas.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class V, class M>
struct Attempt {
  V value;
  M is_right;
};

// floor(log2(x)) of a positive, normal x. Its exponent's bits become the last digits of a float.
template <class D, class V>
HWY_INLINE V exponent_of(D d, V x) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const V base = hn::Set(d, 1 / Limits::epsilon());
  const auto bits = hn::ShiftRight<Limits::digits - 1>(hn::BitCast(hn::RebindToUnsigned<D>(), x));
  return hn::Sub(hn::Or(hn::BitCast(d, bits), base),
                 hn::Add(base, hn::Set(d, Limits::max_exponent - 1)));
}

template <plan::Operation kOperation, class D, class V>
HWY_INLINE Attempt<V, hn::Mask<D>> logarithm(D d, V x) {
  using T = hn::TFromD<D>;
  using Limits = std::numeric_limits<T>;
  using enum plan::Operation;
  const V natural = hn::impl::Log<D, V, /*kAllowSubnormals=*/false>(d, x);
  const auto is_normal =
      hn::And(hn::Ge(x, hn::Set(d, Limits::min())), hn::Le(x, hn::Set(d, Limits::max())));
  if constexpr (kOperation == log) {
    return {natural, is_normal};
  } else if constexpr (kOperation == log2) {
    // Infinity has just the bits of the exponent.
    const auto is_power = hn::Eq(x, hn::And(x, hn::Set(d, Limits::infinity())));
    const V value = hn::Mul(natural, hn::Set(d, std::numbers::log2e_v<T>));
    return {hn::IfThenElse(is_power, exponent_of(d, x), value), is_normal};
  } else {
    // The only whole result between the powers of two around x.
    const V whole =
        hn::Ceil(hn::Mul(exponent_of(d, x), hn::Set(d, std::numbers::ln2 / std::numbers::ln10)));
    const V margin = hn::Mul(hn::Abs(whole), hn::Set(d, 4 * Limits::epsilon()));
    const V value = hn::Mul(natural, hn::Set(d, std::numbers::log10e_v<T>));
    return {value, hn::And(is_normal, hn::Ge(hn::Abs(hn::Sub(value, whole)), margin))};
  }
}

// Activations make float32's tanh the commonest of these, and this takes half the instructions of
// Highway's. With 2|x| = k ln 2 + 2r and y = expm1(2|x|) / 2, it is y / (y + 1).
template <class D, class V>
HWY_INLINE V hyperbolic_tangent(D d, V x) {
  if constexpr (sizeof(hn::TFromD<D>) == 8) {
    return hn::Tanh(d, x);
  } else {
    const auto all = [&](float value) HWY_ATTR { return hn::Set(d, value); };
    const V magnitude = hn::Min(hn::Abs(x), all(10));
    // Adding this rounds to a whole number, and leaves the exponent of 2^k in the last bits.
    const V rounder = all(0x1.8p23F + 127);
    const V shifted = hn::MulAdd(magnitude, all(2 * std::numbers::log2e_v<float>), rounder);
    const V power =
        hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted)));
    const V r =
        hn::NegMulAdd(hn::Sub(shifted, rounder), all(std::numbers::ln2_v<float> / 2), magnitude);
    // Taylor's series of expm1(2r) / 2.
    const V square = hn::Mul(r, r);
    V series = hn::MulAdd(r, all(4.0F / 315), all(2.0F / 45));
    series = hn::MulAdd(series, square, hn::MulAdd(r, all(2.0F / 15), all(1.0F / 3)));
    series = hn::MulAdd(series, square, hn::MulAdd(r, all(2.0F / 3), all(1)));
    const V y =
        hn::MulAdd(power, hn::MulAdd(series, square, r), hn::MulSub(power, all(0.5), all(0.5)));
    return hn::CopySignToAbs(hn::Div(y, hn::Add(y, all(1))), x);
  }
}

// Tests of `x` run beside the function and cost little. Those of its result cost far more.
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
  // An odd function with slope 1 at 0 rounds to its argument there.
  const auto or_tiny_argument = [&](V value) HWY_ATTR {
    return hn::IfThenElse(up_to(sizeof(T) == 4 ? 0x1p-12 : 0x1p-27), x, value);
  };
  if constexpr (kOperation == exp) {
    V value = hn::Exp(d, x);
    if constexpr (sizeof(T) == 8)
      value = hn::IfThenElse(hn::Eq(x, hn::Set(d, 1)), hn::Set(d, std::numbers::e), value);
    // Highway gives 0 too early for subnormal results, which are rare; far below them it is right.
    const T vanishing = sizeof(T) == 4 ? -105 : -746;
    return Outcome{value, hn::Or(up_to(largest_exponent - 1), hn::Lt(x, hn::Set(d, vanishing)))};
  } else if constexpr (kOperation == expm1) {
    return Outcome{hn::CopySign(hn::Expm1(d, x), x), up_to(largest_exponent)};
  } else if constexpr (kOperation == log || kOperation == log2 || kOperation == log10) {
    return logarithm<kOperation>(d, x);
  } else if constexpr (kOperation == log1p) {
    return Outcome{hn::Log1p(d, x), within(-below_one, 1e30F)};
  } else if constexpr (kOperation == sin || kOperation == cos) {
    const V value = kOperation == sin ? hn::Sin(d, x) : hn::Cos(d, x);
    // Near a root, the rounding of the reduced argument shows. A peak may miss 1 on either side.
    const V least = hn::Mul(hn::Abs(x), hn::Set(d, T{0x1p-18}));
    const V most = hn::IfThenElseZero(up_to(8192), hn::Set(d, 1 - 2 * Limits::epsilon()));
    const auto is_below = [&](V bound) HWY_ATTR {
      return hn::And(hn::Ge(hn::Abs(value), least), hn::Lt(hn::Abs(value), bound));
    };
    if constexpr (kOperation == sin) {
      return Outcome{or_tiny_argument(value), is_below(most)};
    } else {
      const auto is_small = up_to(sizeof(T) == 4 ? 0x1p-9 : 0x1p-20);
      const V series = hn::NegMulAdd(hn::Mul(x, hn::Set(d, 0.5)), x, hn::Set(d, 1));
      return Outcome{hn::IfThenElse(is_small, series, value),
                     is_below(hn::IfThenElse(is_small, hn::Set(d, 2), most))};
    }
  } else if constexpr (kOperation == sinh) {
    return Outcome{or_tiny_argument(hn::Sinh(d, x)), up_to(largest_exponent / 2)};
  } else if constexpr (kOperation == tanh) {
    return Outcome{or_tiny_argument(hyperbolic_tangent(d, x)), up_to(Limits::infinity())};
  } else if constexpr (kOperation == asin) {
    return Outcome{hn::Asin(d, x), up_to(1)};
  } else if constexpr (kOperation == acos) {
    return Outcome{hn::Acos(d, x), up_to(1)};
  } else if constexpr (kOperation == atan) {
    const V diagonal = hn::Mul(x, hn::Set(d, std::numbers::pi_v<T> / 4));
    return Outcome{hn::IfThenElse(hn::Eq(hn::Abs(x), hn::Set(d, 1)), diagonal, hn::Atan(d, x)),
                   up_to(Limits::max())};
  } else if constexpr (kOperation == asinh) {
    return Outcome{or_tiny_argument(hn::Asinh(d, x)), up_to(Limits::max())};
  } else if constexpr (kOperation == acosh) {
    return Outcome{hn::Acosh(d, x), within(1, Limits::max())};
  } else {
    static_assert(kOperation == atanh);
    return Outcome{or_tiny_argument(hn::Atanh(d, x)), up_to(below_one)};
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
