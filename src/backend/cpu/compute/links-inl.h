// What each link of a chain does to a block of vectors.
#if defined(PLICA_LINKS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_LINKS_INL_H_
#undef PLICA_LINKS_INL_H_
#else
#define PLICA_LINKS_INL_H_
#endif

#include <algorithm>
#include <cmath>
#include <span>

#include "backend/cpu/compute/chain.h"
#include "backend/cpu/lanes-inl.h"
#include "base/cache_line.h"

#if PLICA_HAS_HALVES
HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// Vectors in groups, which overlap if there are fewer elements than lanes.
template <class Lane, int kVectorCount, int kGroups>
struct Block {
  using T = Lane;
  static constexpr int kCount = kVectorCount;
  static constexpr int kEach = kCount / kGroups;

  HWY_INLINE explicit Block(Index length) {
    _Pragma("GCC unroll 16") for (int group = 0; group < kGroups; ++group) {
      starts[group] =
          group == 0 ? 0 : std::min(group * kEach * kLanes<T>, length - kEach * kLanes<T>);
    }
  }

  // Where vector `i` lies among elements of that type. The compiler would keep a register for each
  // vector's offset, if it could see through the start of its group.
  template <class Stored = T, class Byte>
  HWY_INLINE Byte* address(Byte* first, int i) const {
    Byte* group = first + starts[i / kEach] * Index{sizeof(Stored)};
    asm("" : "+r"(group));
    return group + i % kEach * kLanes<T> * Index{sizeof(Stored)};
  }

  Index starts[kGroups];
};

// Where a place's row begins, and the bytes of its elements.
struct RowPlace {
  std::byte* first;
  Index element;
};

// A block reads one operand at a time, in a burst that the hardware does not fetch ahead of. On
// Zen 5, asking this many bytes ahead makes a stencil in the last-level cache 1.5 times as fast.
constexpr Index kFetchLead = 2048;

// The formulas that Highway has no single function for.
template <class T>
struct LaneFormulas {
  using V = Vector<T>;
  static constexpr Tag<T> d{};
  static constexpr hn::RebindToSigned<Tag<T>> kSigned{};

  template <class M>
  static HWY_INLINE V truth(M mask) {
    return hn::VecFromMask(d, hn::RebindMask(d, mask));
  }
  static HWY_INLINE auto with_sign(V a) { return hn::BitCast(kSigned, a); }
  static HWY_INLINE V negated(V a) {
    if constexpr (hwy::IsFloat<T>()) return hn::Neg(a);
    return hn::Sub(hn::Zero(d), a);
  }
  static HWY_INLINE V magnitude(V a) {
    if constexpr (hwy::IsFloat<T>()) return hn::Abs(a);
    return hn::BitCast(d, hn::Abs(with_sign(a)));
  }
  static HWY_INLINE V product(V a, V b) {
    if constexpr (sizeof(T) == 1) {
      const Tag<std::uint16_t> pairs;
      const auto x = hn::BitCast(pairs, a);
      const auto y = hn::BitCast(pairs, b);
      const auto high = hn::Set(pairs, 0xFF00);
      const auto odd = hn::Mul(hn::And(x, high), hn::ShiftRight<8>(y));
      return hn::BitCast(d, hn::Or(odd, hn::AndNot(high, hn::Mul(x, y))));
    } else {
      return hn::Mul(a, b);
    }
  }
  // x86 gives the second operand at a NaN or a tie, which is all that such a bound needs.
  static HWY_INLINE bool is_plain_bound(T bound) {
    return !hwy::IsFloat<T>() || (HWY_ARCH_X86 && std::islessgreater(bound, T{0}));
  }
  static HWY_INLINE V within_width(V bits) { return hn::Min(bits, hn::Set(d, 8 * sizeof(T) - 1)); }
  static HWY_INLINE V unless_shifted_out(V bits, V shifted) {
    return hn::IfThenElseZero(hn::Eq(bits, within_width(bits)), shifted);
  }
};

template <int kFirst, int kCount, class V, int kAll, class Combine>
HWY_INLINE V folded(const V (&values)[kAll], const Combine& combine) {
  if constexpr (kCount == 1) {
    return values[kFirst];
  } else {
    return combine(folded<kFirst, kCount / 2>(values, combine),
                   folded<kFirst + kCount / 2, kCount / 2>(values, combine));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements and types.
#define PLICA_EACH(...) \
  _Pragma("GCC unroll 16") for (int i = 0; i < Shape::kCount; ++i) { __VA_ARGS__; }
#define PLICA_UNARY(name, applies, ...)                                               \
  case Link::name:                                                                    \
    if constexpr (applies) PLICA_EACH(const V a = values[i]; values[i] = __VA_ARGS__) \
    break;
#define PLICA_BINARY(name, applies, ...)                                                \
  PLICA_UNARY(name, applies, [&](V b) HWY_ATTR { return __VA_ARGS__; }(at(operand, i))) \
  case Link::name + Link::kScalar:                                                      \
    if constexpr (applies) {                                                            \
      const V b = splat(d, operand);                                                    \
      PLICA_EACH(const V a = values[i]; values[i] = __VA_ARGS__)                        \
    }                                                                                   \
    break;
#define PLICA_EXTREME(name, larger)                                                  \
  PLICA_UNARY(name, true, extreme<larger>(a, at(operand, i)))                        \
  case Link::name + Link::kScalar:                                                   \
    if (const V b = splat(d, operand); F::is_plain_bound(hn::GetLane(b))) {          \
      PLICA_EACH(values[i] = larger ? hn::Max(b, values[i]) : hn::Min(b, values[i])) \
    } else {                                                                         \
      PLICA_EACH(values[i] = extreme<larger>(values[i], b))                          \
    }                                                                                \
    break;
#define PLICA_FOLD(name, ...)                                                                    \
  case Link::name:                                                                               \
    if constexpr (kIsFloat) {                                                                    \
      store_lanes(                                                                               \
          folded<0, Shape::kCount>(values, [](V a, V b) HWY_ATTR { return __VA_ARGS__(a, b); }), \
          places[link.operand].first + column / Shape::kCount * sizeof(T));                      \
    }                                                                                            \
    break;
#define PLICA_CONVERSIONS(Stored)                                                                  \
  case Link::kWiden + static_cast<int>(dtype_of<Stored>):                                          \
    if constexpr (widens(dtype_of<Stored>, dtype_of<T>))                                           \
      PLICA_EACH(values[i] =                                                                       \
                     widened<Stored>(d, load_lanes(BitsTag<Stored, Tag<T>>(),                      \
                                                   shape.template address<Stored>(operand, i))))   \
    break;                                                                                         \
    PLICA_UNARY(kRoundTo + static_cast<int>(dtype_of<Stored>),                                     \
                dtype_of<Stored> != bool_ && narrows(dtype_of<T>, dtype_of<Stored>),               \
                widened<Stored>(d, narrowed<Stored>(d, a)))                                        \
  case Link::kNarrow + static_cast<int>(dtype_of<Stored>):                                         \
    if constexpr (narrows(dtype_of<T>, dtype_of<Stored>))                                          \
      PLICA_EACH(                                                                                  \
          store_lanes(narrowed<Stored>(d, values[i]), shape.template address<Stored>(operand, i))) \
    break;
// NOLINTEND(bugprone-macro-parentheses)

// Runs all links on these columns, block by block. The last must fill at least one of its groups.
// It fetches ahead in the first `far` places.
template <class Shape>
HWY_NOINLINE void run_links(std::span<const Link> links, const RowPlace* places, int far,
                            Range columns) {
  using T = typename Shape::T;
  using V = Vector<T>;
  using F = LaneFormulas<T>;
  constexpr bool kIsFloat = hwy::IsFloat<T>();
  constexpr bool kShifts = !kIsFloat && sizeof(T) >= 4;
  const Tag<T> d;
  V values[Shape::kCount];
  PLICA_EACH(values[i] = hn::Zero(d))
  for (Index column = columns.begin; column < columns.end; column += Shape::kCount * kLanes<T>) {
    const Shape shape(std::min(columns.end - column, Shape::kCount * kLanes<T>));
    const auto at = [&](const std::byte* first, int i)
                        HWY_ATTR { return load_lanes(d, shape.address(first, i)); };
    const auto place = [&](int i) HWY_ATTR { return places[i].first + column * places[i].element; };
    for (int tensor = 0; tensor < far; ++tensor) {
      const std::byte* const ahead = place(tensor) + kFetchLead;
      const Index bytes = Shape::kCount * kLanes<T> * places[tensor].element;
      if (bytes == Shape::kCount * kVectorBytes) {
        PLICA_EACH(if (i * kVectorBytes % kCacheLine == 0)
                       __builtin_prefetch(ahead + i * kVectorBytes))
      } else {
        for (Index done = 0; done < bytes; done += kCacheLine) __builtin_prefetch(ahead + done);
      }
    }
    for (const Link& link : links) {
      if (link.load >= 0) {
        const std::byte* const from = place(link.load);
        PLICA_EACH(values[i] = at(from, i))
      }
      std::byte* const operand = place(link.operand);
      // clang-format off
    // The commonest kinds take the fewest branches.
    if (link.kind < Link::kDivide) switch (link.kind) {
      PLICA_BINARY(kAdd, true, hn::Add(a, b))
      PLICA_BINARY(kSubtract, true, hn::Sub(a, b))
      PLICA_BINARY(kSubtractFrom, true, hn::Sub(b, a))
      PLICA_BINARY(kMultiply, true, F::product(a, b))
      default:
        __builtin_unreachable();
    } else switch (link.kind) {
      PLICA_BINARY(kDivide, kIsFloat, hn::Div(a, b))
      PLICA_BINARY(kDivideInto, kIsFloat, hn::Div(b, a))
      PLICA_EXTREME(kMaximum, true)
      PLICA_BINARY(kMaximumOf, kIsFloat, extreme<true>(b, a))
      PLICA_EXTREME(kMinimum, false)
      PLICA_BINARY(kMinimumOf, kIsFloat, extreme<false>(b, a))
      PLICA_BINARY(kSignedMaximum, !kIsFloat, hn::BitCast(d, hn::Max(F::with_sign(a), F::with_sign(b))))
      PLICA_BINARY(kSignedMinimum, !kIsFloat, hn::BitCast(d, hn::Min(F::with_sign(a), F::with_sign(b))))
      PLICA_BINARY(kEqual, true, F::truth(hn::Eq(a, b)))
      PLICA_BINARY(kLess, true, F::truth(hn::Lt(a, b)))
      PLICA_BINARY(kGreater, true, F::truth(hn::Gt(a, b)))
      PLICA_BINARY(kAtMost, kIsFloat, F::truth(hn::Le(a, b)))
      PLICA_BINARY(kAtLeast, kIsFloat, F::truth(hn::Ge(a, b)))
      PLICA_BINARY(kSignedLess, !kIsFloat, F::truth(hn::Lt(F::with_sign(a), F::with_sign(b))))
      PLICA_BINARY(kSignedGreater, !kIsFloat, F::truth(hn::Gt(F::with_sign(a), F::with_sign(b))))
      PLICA_BINARY(kAnd, true, hn::And(a, b))
      PLICA_BINARY(kOr, true, hn::Or(a, b))
      PLICA_BINARY(kXor, true, hn::Xor(a, b))
      PLICA_BINARY(kShiftLeft, kShifts, F::unless_shifted_out(b, hn::Shl(a, F::within_width(b))))
      PLICA_BINARY(kShiftRight, kShifts, F::unless_shifted_out(b, hn::Shr(a, F::within_width(b))))
      PLICA_BINARY(kSignedShiftRight, kShifts,
                   hn::BitCast(d, hn::Shr(F::with_sign(a), F::with_sign(F::within_width(b)))))
      PLICA_BINARY(kElse, true, hn::IfVecThenElse(at(place(link.condition), i), a, b))
      PLICA_BINARY(kThen, true, hn::IfVecThenElse(at(place(link.condition), i), b, a))
      case Link::kCopy + Link::kScalar:
        PLICA_EACH(values[i] = splat(d, operand))
        break;
      PLICA_UNARY(kSquare, true, F::product(a, a))
      PLICA_UNARY(kRoot, kIsFloat, hn::Sqrt(a))
      PLICA_UNARY(kNegate, true, F::negated(a))
      PLICA_UNARY(kMagnitude, true, F::magnitude(a))
      PLICA_UNARY(kFloor, kIsFloat, hn::Floor(a))
      PLICA_UNARY(kCeil, kIsFloat, hn::Ceil(a))
      PLICA_UNARY(kRound, kIsFloat, hn::Round(a))
      PLICA_UNARY(kTrunc, kIsFloat, hn::Trunc(a))
      PLICA_UNARY(kNot, true, hn::Not(a))
      PLICA_UNARY(kIsNan, kIsFloat, F::truth(hn::Not(hn::Eq(a, a))))
      PLICA_UNARY(kIsNonzero, true, F::truth(hn::Not(hn::Eq(a, hn::Zero(d)))))
      PLICA_UNARY(kCount, true, hn::And(a, hn::Set(d, 1)))
      PLICA_FOLD(kFoldSum, hn::Add)
      PLICA_FOLD(kFoldMaximum, extreme<true>)
      PLICA_FOLD(kFoldMinimum, extreme<false>)
      PLICA_CONVERSIONS(bool)
      PLICA_CONVERSIONS(std::uint8_t)
      PLICA_CONVERSIONS(std::int16_t)
      PLICA_CONVERSIONS(std::uint16_t)
      PLICA_CONVERSIONS(std::int32_t)
      PLICA_CONVERSIONS(std::int64_t)
      PLICA_CONVERSIONS(Float16)
      PLICA_CONVERSIONS(BFloat16)
      PLICA_CONVERSIONS(float)
      default:
        break;
    }
      // clang-format on
      if (link.store < 0) continue;
      std::byte* const to = place(link.store);
      PLICA_EACH(store_lanes(values[i], shape.address(to, i)))
    }
  }
}

#undef PLICA_EACH
#undef PLICA_UNARY
#undef PLICA_BINARY
#undef PLICA_EXTREME
#undef PLICA_FOLD
#undef PLICA_CONVERSIONS

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
