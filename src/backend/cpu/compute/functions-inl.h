// The dear functions of floats and of complex numbers, on vectors. Each says in which lanes it is
// right, and its formula takes the others. Highway's are inlined, and serve where they are within
// NumPy's bound on the error; SLEEF has the rest.
#if defined(PLICA_FUNCTIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_FUNCTIONS_INL_H_
#undef PLICA_FUNCTIONS_INL_H_
#else
#define PLICA_FUNCTIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>
#include <numbers>

#include "backend/cpu/compute/sleef-inl.h"
#include "plan/operations.h"

#if PLICA_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

template <class T>
struct Attempt {
  Vector<T> value;
  hn::Mask<Tag<T>> is_right;
};

template <class T>
struct Functions {
  using V = Vector<T>;
  using M = hn::Mask<Tag<T>>;
  using Limits = std::numeric_limits<T>;
  static constexpr Tag<T> d{};
  static constexpr bool kIsSingle = sizeof(T) == 4;
  static constexpr T kLargestExponent = kIsSingle ? 87 : 705;
  // The squares of these are normal numbers, with room for a sum.
  static constexpr T kSmall = kIsSingle ? 0x1p-50 : 0x1p-450;
  static constexpr T kLarge = 1 / kSmall;

  static HWY_INLINE V all(T value) { return hn::Set(d, value); }
  static HWY_INLINE M up_to(V x, T high) { return hn::Le(hn::Abs(x), all(high)); }
  static HWY_INLINE M within(V x, T low, T high) {
    return hn::And(hn::Ge(x, all(low)), hn::Le(x, all(high)));
  }
  static HWY_INLINE Attempt<T> everywhere(V value) { return {value, hn::Eq(all(0), all(0))}; }

  // SLEEF rounds those twice.
  static HWY_INLINE M is_not_subnormal(V x) {
    return hn::Not(within(hn::Abs(x), Limits::denorm_min(), 4 * Limits::min()));
  }

  // A function with slope 1 at 0 rounds to its argument there. SLEEF loses subnormal ones.
  static HWY_INLINE V or_tiny_argument(V x, V value) {
    return hn::IfThenElse(up_to(x, kIsSingle ? 0x1p-26 : 0x1p-55), x, value);
  }

  // A function of floats, computed in doubles.
  template <class Wide>
  static HWY_INLINE V in_doubles(V x, V y, const Wide& function) {
    const hn::Half<Tag<T>> half;
    const Tag<double> wide;
    const auto low = function(wide, hn::PromoteTo(wide, hn::LowerHalf(half, x)),
                              hn::PromoteTo(wide, hn::LowerHalf(half, y)));
    const auto high = function(wide, hn::PromoteTo(wide, hn::UpperHalf(half, x)),
                               hn::PromoteTo(wide, hn::UpperHalf(half, y)));
    return hn::Combine(d, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
  }

  // For a function that grows as e^x does with `magnitude`. Only near its overflow is it not right.
  static HWY_INLINE Attempt<T> overflowing(V magnitude, V value, V sign) {
    const M overflows = hn::Gt(magnitude, all(kIsSingle ? 90 : 711));
    return {hn::IfThenElse(overflows, hn::CopySignToAbs(all(Limits::infinity()), sign), value),
            hn::Or(overflows, hn::Le(magnitude, all(kLargestExponent)))};
  }

  static HWY_INLINE Attempt<T> exponential(V x) {
    constexpr T kBeyond = kIsSingle ? 105 : 746;
    V value = hn::Exp(d, hn::Min(x, all(kBeyond)));
    if constexpr (!kIsSingle)
      value = hn::IfThenElse(hn::Eq(x, all(1)), all(std::numbers::e), value);
    // Highway errs on results that are subnormal or about to overflow, which are rare.
    return {value, hn::Or(up_to(x, kLargestExponent), hn::Gt(hn::Abs(x), all(kBeyond)))};
  }

  // Activations make float32's tanh the commonest of these, and this takes a quarter of the time of
  // SLEEF's. With 2|x| = k ln 2 + 2r and y = expm1(2|x|) / 2, it is y / (y + 1).
  static HWY_INLINE V hyperbolic_tangent(V x) {
    const V magnitude = hn::Min(hn::Abs(x), all(10));
    // Adding this rounds to a whole number, and leaves the exponent of 2^k in the last bits.
    const V rounder = all(0x1.8p23F + 127);
    const V shifted = hn::MulAdd(magnitude, all(2 * std::numbers::log2e_v<float>), rounder);
    const V power = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(Tag<std::uint32_t>(), shifted)));
    const V r =
        hn::NegMulAdd(hn::Sub(shifted, rounder), all(std::numbers::ln2_v<float> / 2), magnitude);
    // Taylor's series of expm1(2r) / 2.
    const V square = hn::Mul(r, r);
    V series = hn::MulAdd(r, all(4.0F / 315), all(2.0F / 45));
    series = hn::MulAdd(series, square, hn::MulAdd(r, all(2.0F / 15), all(1.0F / 3)));
    series = hn::MulAdd(series, square, hn::MulAdd(r, all(2.0F / 3), all(1)));
    const V y =
        hn::MulAdd(power, hn::MulAdd(series, square, r), hn::MulSub(power, all(0.5), all(0.5)));
    return hn::IfThenElse(up_to(x, 0x1p-12), x,
                          hn::CopySignToAbs(hn::Div(y, hn::Add(y, all(1))), x));
  }

  // The error of doubles vanishes in the rounding, and they are faster than SLEEF's pairs of
  // floats.
  static HWY_INLINE Attempt<T> power_of_floats(V x, V y) {
    const V magnitude = in_doubles(hn::Abs(x), y, [](auto wide, auto base, auto exponent) HWY_ATTR {
      const auto logarithm = hn::impl::Log<decltype(wide), decltype(base), false>(wide, base);
      return hn::Exp(wide, hn::Min(hn::Mul(logarithm, exponent), hn::Set(wide, 100)));
    });
    const V half = hn::Mul(y, all(0.5));
    const M is_whole = hn::Eq(y, hn::Trunc(y));
    const V sign = hn::IfThenElseZero(hn::AndNot(hn::Eq(half, hn::Trunc(half)), is_whole), x);
    const M is_zero = hn::Eq(x, all(0));
    const M has_power = hn::Or(hn::Or(hn::Gt(x, all(0)), hn::AndNot(is_zero, is_whole)),
                               hn::And(is_zero, hn::Gt(y, all(0))));
    return {hn::CopySignToAbs(hn::IfThenZeroElse(is_zero, magnitude), sign),
            hn::And(has_power, hn::And(up_to(x, Limits::max()), up_to(y, Limits::max())))};
  }

  // The formulas of floor_divide and remainder. SLEEF's fmod needs a quotient that is not huge.
  template <bool kQuotient>
  static HWY_INLINE Attempt<T> floored(V a, V b) {
    const V rest = sleef::fmod(a, b);
    const M is_exact = hn::Eq(rest, all(0));
    const M wraps = hn::AndNot(is_exact, hn::Xor(hn::Lt(rest, all(0)), hn::Lt(b, all(0))));
    const M is_right = hn::And(within(hn::Abs(b), kSmall, kLarge), up_to(a, kLarge));
    if constexpr (kQuotient) {
      const V near = hn::Sub(hn::Div(hn::Sub(a, rest), b), hn::IfThenElseZero(wraps, all(1)));
      const V below = hn::Floor(near);
      const V whole =
          hn::Add(below, hn::IfThenElseZero(hn::Gt(hn::Sub(near, below), all(0.5)), all(1)));
      return {hn::IfThenElse(hn::Eq(near, all(0)), hn::CopySign(all(0), hn::Xor(a, b)), whole),
              is_right};
    } else {
      const V wrapped = hn::IfThenElse(wraps, hn::Add(rest, b), rest);
      return {hn::IfThenElse(is_exact, hn::CopySign(all(0), b), wrapped), is_right};
    }
  }

  // Tests of the arguments run beside the function and cost little. `y` is the second, if any.
  template <plan::Operation kOperation>
  static HWY_INLINE Attempt<T> of(V x, V y) {
    using enum plan::Operation;
    if constexpr (kOperation == acos) {
      return {hn::Acos(d, x), up_to(x, 1)};
    } else if constexpr (kOperation == acosh) {
      return {sleef::acosh(x), up_to(x, kLarge)};
    } else if constexpr (kOperation == asin) {
      return {kIsSingle ? hn::Asin(d, x) : sleef::asin(x), up_to(x, 1)};
    } else if constexpr (kOperation == asinh) {
      return {or_tiny_argument(x, sleef::asinh(x)), up_to(x, kLarge)};
    } else if constexpr (kOperation == atan && kIsSingle) {
      const V diagonal = hn::Mul(x, all(std::numbers::pi_v<T> / 4));
      return {hn::IfThenElse(hn::Eq(hn::Abs(x), all(1)), diagonal, hn::Atan(d, x)),
              up_to(x, Limits::max())};
    } else if constexpr (kOperation == atan) {
      return everywhere(sleef::atan(x));
    } else if constexpr (kOperation == atan2) {
      const V angle = sleef::atan2(x, y);
      return {angle, is_not_subnormal(angle)};
    } else if constexpr (kOperation == atanh) {
      return everywhere(or_tiny_argument(x, sleef::atanh(x)));
    } else if constexpr (kOperation == cos) {
      return everywhere(sleef::cos(x));
    } else if constexpr (kOperation == cosh) {
      return overflowing(hn::Abs(x), sleef::cosh(x), all(1));
    } else if constexpr (kOperation == erf) {
      return {sleef::erf(x), is_not_subnormal(x)};
    } else if constexpr (kOperation == exp) {
      return exponential(x);
    } else if constexpr (kOperation == expm1) {
      return overflowing(x, or_tiny_argument(x, sleef::expm1(x)), all(1));
    } else if constexpr (kOperation == floor_divide || kOperation == remainder) {
      return floored<kOperation == floor_divide>(x, y);
    } else if constexpr (kOperation == hypot) {
      const V length = sleef::hypot(x, y);
      return {length,
              hn::And(is_not_subnormal(length), hn::And(up_to(x, kLarge), up_to(y, kLarge)))};
    } else if constexpr (kOperation == log) {
      return {hn::impl::Log<Tag<T>, V, /*kAllowSubnormals=*/false>(d, x),
              within(x, Limits::min(), Limits::max())};
    } else if constexpr (kOperation == log10) {
      return everywhere(sleef::log10(x));
    } else if constexpr (kOperation == log1p) {
      return {or_tiny_argument(x, sleef::log1p(x)), hn::Le(x, all(kLarge))};
    } else if constexpr (kOperation == log2) {
      return everywhere(sleef::log2(x));
    } else if constexpr (kOperation == logaddexp) {
      const auto [smaller, is_right] = exponential(hn::Neg(hn::Abs(hn::Sub(x, y))));
      return {hn::Add(hn::Max(x, y), sleef::log1p(smaller)), is_right};
    } else if constexpr (kOperation == nextafter) {
      return everywhere(sleef::nextafter(x, y));
    } else if constexpr (kOperation == pow && kIsSingle) {
      return power_of_floats(x, y);
    } else if constexpr (kOperation == pow) {
      const V value = sleef::pow(x, y);
      return {value, up_to(value, Limits::max())};
    } else if constexpr (kOperation == sin) {
      return everywhere(sleef::sin(x));
    } else if constexpr (kOperation == sinh) {
      return overflowing(hn::Abs(x), or_tiny_argument(x, sleef::sinh(x)), x);
    } else if constexpr (kOperation == tan) {
      return everywhere(or_tiny_argument(x, sleef::tan(x)));
    } else if constexpr (kIsSingle) {
      static_assert(kOperation == tanh);
      return {hyperbolic_tangent(x), hn::Eq(x, x)};
    } else {
      return everywhere(or_tiny_argument(x, sleef::tanh(x)));
    }
  }

  struct Parts {
    V real;
    V imaginary;
    M is_right;
  };

  // Of x + iy, and p + iq. A real result is the first part.
  template <plan::Operation kOperation>
  static HWY_INLINE Parts of_complex(V x, V y, V p, V q) {
    using enum plan::Operation;
    if constexpr (kOperation == abs) {
      const V largest = hn::Max(hn::Abs(x), hn::Abs(y));
      const V length = hn::Sqrt(hn::Add(hn::Mul(x, x), hn::Mul(y, y)));
      const M is_zero = hn::And(hn::Eq(x, all(0)), hn::Eq(y, all(0)));
      return {length, y,
              hn::And(up_to(length, kLarge), hn::Or(hn::Ge(largest, all(kSmall)), is_zero))};
    } else if constexpr (kOperation == reciprocal) {
      return of_complex<divide>(all(1), all(0), x, y);
    } else if constexpr (kOperation == divide) {
      // Smith's method, as in NumPy.
      const M turns = hn::Lt(hn::Abs(p), hn::Abs(q));
      const V a = hn::IfThenElse(turns, y, x);
      const V b = hn::IfThenElse(turns, hn::Neg(x), y);
      const V larger = hn::IfThenElse(turns, q, p);
      const V smaller = hn::IfThenElse(turns, hn::Neg(p), q);
      const V ratio = hn::Div(smaller, larger);
      const V scale = hn::Add(larger, hn::Mul(smaller, ratio));
      return {hn::Div(hn::Add(a, hn::Mul(b, ratio)), scale),
              hn::Div(hn::Sub(b, hn::Mul(a, ratio)), scale),
              hn::And(within(hn::Abs(scale), kSmall, kLarge),
                      hn::And(up_to(x, kLarge), up_to(y, kLarge)))};
    } else {
      static_assert(kOperation == exp);
      const V length = exponential(x).value;
      return {hn::Mul(length, sleef::cos(y)), hn::Mul(length, sleef::sin(y)),
              hn::And(up_to(x, kLargestExponent), up_to(y, Limits::max()))};
    }
  }
};

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
