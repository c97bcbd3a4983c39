// The reducers of accumulators.h on vectors. Each has a function for a `line` of at least one
// vector, and one for a `strip` of columns that is a few vectors wide.
#if defined(PLICA_STRIPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_STRIPS_INL_H_
#undef PLICA_STRIPS_INL_H_
#else
#define PLICA_STRIPS_INL_H_
#endif

#include <array>

#include "backend/cpu/lanes-inl.h"
#include "backend/cpu/reduce/accumulators.h"
#include "base/cache_line.h"
#include "base/checked.h"

#if PLICA_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

#define PLICA_FOR(i, count) _Pragma("GCC unroll 8") for (int i = 0; (i) < (count); ++(i))

using accumulators::put;
using plan::Operation;

// A strip reads a little of each of many rows, which the hardware does not fetch ahead of.
constexpr Index kStripLead = 512;

// The hardware alone does not keep enough of a line on its way from memory.
constexpr Index kLineLead = 4096;

// Vectors side by side. The last ones may overlap, so it serves any width from one vector on.
struct Strip {
  static constexpr int kWidth = 4;

  template <class D>
  HWY_INLINE hn::Vec<D> at(D d, Index row, int i) const {
    return load_lanes(d, first + row * pitch + columns[i] * Index{sizeof(hn::TFromD<D>)});
  }
  template <class T>
  HWY_INLINE void fetch(Index row) const {
    PLICA_FOR(i, kWidth * kVectorBytes / kCacheLine)
    __builtin_prefetch(first + row * pitch + columns[0] * sizeof(T) + kStripLead + i * kCacheLine);
  }

  const std::byte* first;
  Index rows;
  Index pitch;
  std::array<Index, kWidth> columns;
};

// Combines the lanes by halves, until `kLeft` are left.
template <std::size_t kLeft = 1, class V, class Combine>
HWY_INLINE auto combine_lanes(V values, const Combine& combine) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == kLeft) {
    return values;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return combine_lanes<kLeft>(combine(hn::LowerHalf(half, values), hn::UpperHalf(half, values)),
                                combine);
  }
}

struct Add {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Add(a, b);
  }
};
struct Multiply {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Mul(a, b);
  }
};
template <bool kLarger>
struct Choose {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return extreme<kLarger>(a, b);
  }
};

// Combines `lift` of each vector of a line, in `kWays` sums side by side. The last vector overlaps
// the one before, whose lanes are left out.
template <class T, int kWays = 8, class Combine, class Lift>
HWY_INLINE auto combine_vectors(const std::byte* first, Index count, const Combine& combine,
                                const Lift& lift, Index lead = kLineLead) {
  const Tag<T> d;
  const auto at = [&](Index i) HWY_ATTR { return lift(load_lanes(d, first + i * sizeof(T))); };
  auto total = at(0);
  Index done = kLanes<T>;
  if (count >= kWays * kLanes<T>) {
    decltype(total) ways[kWays];
    PLICA_FOR(i, kWays * kVectorBytes / kCacheLine)
    __builtin_prefetch(first + lead + i * kCacheLine);
    PLICA_FOR(i, kWays) ways[i] = at(i * kLanes<T>);
    for (done = kWays * kLanes<T>; done + kWays * kLanes<T> <= count; done += kWays * kLanes<T>) {
      PLICA_FOR(i, kWays * kVectorBytes / kCacheLine)
      __builtin_prefetch(first + done * sizeof(T) + lead + i * kCacheLine);
      PLICA_FOR(i, kWays) ways[i] = combine(ways[i], at(done + i * kLanes<T>));
    }
    _Pragma("GCC unroll 4") for (int half = kWays / 2; half > 0; half /= 2) {
      PLICA_FOR(i, half) ways[i] = combine(ways[i], ways[i + half]);
    }
    total = ways[0];
  }
  for (; done + kLanes<T> <= count; done += kLanes<T>) total = combine(total, at(done));
  if (done == count) return total;
  const auto repeated = hn::FirstN(d, done + kLanes<T> - count);
  if constexpr (std::is_same_v<decltype(total), Vector<T>>) {
    return hn::IfThenElse(repeated, total, combine(total, at(count - kLanes<T>)));
  } else {
    return hn::Add(total, lift(hn::IfThenZeroElse(
                              repeated, load_lanes(d, first + (count - kLanes<T>)*sizeof(T)))));
  }
}

// Combines `lift` of the vectors of each row, a few rows at a time.
template <class T, class Combine, class Lift, class V>
HWY_INLINE void combine_rows(const Strip& strip, const Combine& combine, const Lift& lift,
                             V (&totals)[Strip::kWidth]) {
  const auto at = [&](Index row, int i) HWY_ATTR { return lift(strip.at(Tag<T>(), row, i), i); };
  strip.fetch<T>(0);
  PLICA_FOR(i, Strip::kWidth) totals[i] = at(0, i);
  Index row = 1;
  for (; row + 4 <= strip.rows; row += 4) {
    PLICA_FOR(i, 4) strip.fetch<T>(row + i);
    PLICA_FOR(i, Strip::kWidth) {
      totals[i] = combine(totals[i], combine(combine(at(row, i), at(row + 1, i)),
                                             combine(at(row + 2, i), at(row + 3, i))));
    }
  }
  for (; row < strip.rows; ++row) {
    strip.fetch<T>(row);
    PLICA_FOR(i, Strip::kWidth) totals[i] = combine(totals[i], at(row, i));
  }
}

struct Same {
  template <class V>
  HWY_INLINE V operator()(V values, int /*i*/ = 0) const {
    return values;
  }
};

// The lanes of a type. Those of a bool are 0 or 1, and a complex number has two.
template <class Term>
struct LanesOf {
  using T = std::conditional_t<std::is_same_v<Term, bool>, std::uint8_t,
                               typename formulas::TypeOf<real_type(dtype_of<Term>)>::type>;
  static constexpr Index kParts = sizeof(Term) / sizeof(T);

  HWY_INLINE Vector<T> operator()(Vector<T> values, int /*i*/ = 0) const {
    if constexpr (std::is_same_v<Term, bool>) return hn::Min(values, hn::Set(Tag<T>(), 1));
    return values;
  }
};

// A sum, a product, a maximum or a minimum in the type of its terms.
template <Operation kOperation, class Term>
struct PlainVectors {
  using Scalar = accumulators::Plain<kOperation, Term>;
  using Lanes = LanesOf<Term>;
  using T = typename Lanes::T;
  using Combine = std::conditional_t<kOperation == Operation::add, Add,
                                     std::conditional_t<kOperation == Operation::multiply, Multiply,
                                                        Choose<kOperation == Operation::maximum>>>;
  // Each lane adds at most 16 floats in order, as in NumPy's pairwise sum. Bools stop after any
  // piece.
  static constexpr Index kPiece = 128 * kLanes<T> / Lanes::kParts;

  static HWY_INLINE Term piece(const std::byte* first, Index count) {
    const auto all = combine_vectors<T>(first, count * Lanes::kParts, Combine(), Same());
    std::array<std::byte, sizeof(Term)> bytes;
    store_lanes(combine_lanes<Lanes::kParts>(all, Combine()), bytes.data());
    return formulas::load<Term>(bytes.data());
  }

  static HWY_NOINLINE Term halves(const std::byte* first, Index count) {
    if (count <= kPiece) return piece(first, count);
    const Index half = round_up(count / 2, kPiece / 16);
    const Term value = halves(first, half);
    if constexpr (std::is_same_v<Term, bool>) {
      if (value == (kOperation == Operation::maximum)) return value;
    }
    return Scalar::merge(value, halves(first + half * sizeof(Term), count - half));
  }

  static HWY_INLINE Term line(const std::byte* first, Index count) {
    return count <= kPiece ? piece(first, count) : halves(first, count);
  }

  static HWY_INLINE void strip(Strip strip, std::byte* to) {
    for (Index& column : strip.columns) column *= Lanes::kParts;
    Vector<T> totals[Strip::kWidth];
    combine_rows<T>(strip, Combine(), Same(), totals);
    PLICA_FOR(i, Strip::kWidth) store_lanes(Lanes()(totals[i]), to + strip.columns[i] * sizeof(T));
  }
};

// A 64-bit sum of narrower integers. Lanes of twice their width add the even ones and the odd ones.
// Flipping the sign bit makes a term unsigned, and adds a bias that is taken off at the end.
template <class Term>
struct WideningSum {
  using Scalar = accumulators::Plain<Operation::add, Term, std::uint64_t>;
  using T = hwy::UnsignedFromSize<sizeof(Term)>;
  using Wide = hwy::MakeWide<T>;
  static constexpr std::uint64_t kBias =
      std::is_signed_v<Term> ? std::uint64_t{1} << (8 * sizeof(T) - 1) : 0;
  static constexpr Index kPiece = Index{1} << 15;

  static HWY_INLINE Vector<T> biased(Vector<T> terms) {
    if constexpr (std::is_same_v<Term, bool>) return LanesOf<bool>()(terms);
    return hn::Xor(terms, hn::Set(Tag<T>(), kBias));
  }
  static HWY_INLINE Vector<Wide> even(Vector<T> terms) {
    return hn::And(hn::BitCast(Tag<Wide>(), terms), hn::Set(Tag<Wide>(), hwy::LimitsMax<T>()));
  }
  static HWY_INLINE Vector<Wide> odd(Vector<T> terms) {
    return hn::ShiftRight<8 * sizeof(T)>(hn::BitCast(Tag<Wide>(), terms));
  }

  static HWY_INLINE std::uint64_t line(const std::byte* first, Index count) {
    std::uint64_t total = 0;
    for (Index length = 0; count > 0; count -= length, first += length * sizeof(T)) {
      length = count >= 2 * kPiece ? kPiece : count;
      const auto sums = combine_vectors<T, 4>(first, length, Add(), [](Vector<T> terms) HWY_ATTR {
        if constexpr (sizeof(T) == 1) {
          return hn::SumsOf8(biased(terms));
        } else {
          return hn::Add(even(biased(terms)), odd(biased(terms)));
        }
      });
      // The lanes that were left out have their bias too.
      total += hn::GetLane(combine_lanes(sums, Add())) - kBias * round_up(length, kLanes<T>);
    }
    return total;
  }

  static HWY_INLINE void strip(const Strip& strip, std::byte* to) {
    Vector<Wide> evens[Strip::kWidth];
    Vector<Wide> odds[Strip::kWidth];
    PLICA_FOR(i, Strip::kWidth) evens[i] = odds[i] = hn::Zero(Tag<Wide>());
    for (Index row = 0; row < strip.rows; ++row) {
      strip.fetch<T>(row);
      PLICA_FOR(i, Strip::kWidth) {
        const Vector<T> terms = biased(strip.at(Tag<T>(), row, i));
        evens[i] = hn::Add(evens[i], even(terms));
        odds[i] = hn::Add(odds[i], odd(terms));
      }
    }
    const std::uint64_t bias = kBias * strip.rows;
    PLICA_FOR(i, Strip::kWidth) {
      HWY_ALIGN std::array<Wide, kLanes<T>> sums;
      hn::StoreInterleaved2(evens[i], odds[i], Tag<Wide>(), sums.data());
      std::byte* const results = to + strip.columns[i] * sizeof(bias);
      for (Index lane = 0; lane < kLanes<T>; ++lane) put(sums[lane] - bias, results, lane);
    }
  }
};

template <bool kLargest, class Term>
struct PlaceVectors {
  using Scalar = accumulators::Place<kLargest, Term>;
  using Lanes = LanesOf<Term>;
  using T = typename Lanes::T;
  static constexpr Index kPiece = 64 * kLanes<T>;

  static HWY_INLINE Index first_of(T wanted, const std::byte* first, Index count) {
    const Tag<T> d;
    for (Index i = 0;; i += kLanes<T>) {
      const Index start = std::min(i, count - kLanes<T>);
      const Vector<T> terms = Lanes()(load_lanes(d, first + start * sizeof(T)));
      const auto found = hn::Or(hn::Eq(terms, hn::Set(d, wanted)), hn::Not(hn::Eq(terms, terms)));
      // Memory that someone else writes meanwhile may no longer hold it.
      if (!hn::AllFalse(d, found) || start < i)
        return start + std::max<Index>(hn::FindFirstTrue(d, found), 0);
    }
  }

  // It keeps the best value and the piece that has it, and then looks through that piece alone.
  static HWY_INLINE accumulators::Ranked line(const std::byte* first, Index count) {
    accumulators::Ranked best{};
    T value{};
    Index best_length = 0;
    for (Index begin = 0, length = 0; begin < count; begin += length) {
      length = count - begin >= kPiece + kLanes<T> ? kPiece : count - begin;
      const auto all =
          combine_vectors<T, 4>(first + begin * sizeof(T), length, Choose<kLargest>(), Same());
      const T own = hn::GetLane(combine_lanes(Lanes()(all), Choose<kLargest>()));
      const std::uint64_t rank = Scalar::rank_of(static_cast<Term>(own));
      if (begin > 0 && rank <= best.rank) continue;
      best = {rank, begin};
      value = own;
      best_length = length;
      if (std::is_same_v<Term, bool> && own == (kLargest ? 1 : 0)) break;
    }
    best.place += first_of(value, first + best.place * sizeof(T), best_length);
    return best;
  }

  static HWY_INLINE void strip(const Strip& strip, std::byte* to) {
    const Tag<T> d;
    Vector<T> best[Strip::kWidth];
    Vector<T> places[Strip::kWidth];
    PLICA_FOR(i, Strip::kWidth) {
      best[i] = Lanes()(strip.at(d, 0, i));
      places[i] = hn::Zero(d);
    }
    for (Index row = 1; row < strip.rows; ++row) {
      strip.fetch<T>(row);
      PLICA_FOR(i, Strip::kWidth) {
        const Vector<T> terms = Lanes()(strip.at(d, row, i));
        auto wins = kLargest ? hn::Gt(terms, best[i]) : hn::Lt(terms, best[i]);
        if constexpr (hwy::IsFloat<T>())
          wins = hn::AndNot(kLargest ? hn::Le(terms, best[i]) : hn::Ge(terms, best[i]),
                            hn::Eq(best[i], best[i]));
        best[i] = hn::IfThenElse(wins, terms, best[i]);
        places[i] = hn::IfThenElse(wins, hn::Set(d, static_cast<T>(row)), places[i]);
      }
    }
    HWY_ALIGN std::array<std::array<T, kLanes<T>>, Strip::kWidth> values;
    HWY_ALIGN std::array<std::array<T, kLanes<T>>, Strip::kWidth> rows;
    PLICA_FOR(i, Strip::kWidth) {
      hn::Store(best[i], d, values[i].data());
      hn::Store(places[i], d, rows[i].data());
    }
    _Pragma("GCC unroll 1") for (int i = 0; i < Strip::kWidth; ++i) {
      std::byte* const results = to + strip.columns[i] * sizeof(accumulators::Ranked);
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        put(Scalar::rank_of(static_cast<Term>(values[i][lane])), results, 2 * lane);
        put(Index{convert<std::int32_t>(rows[i][lane])}, results, 2 * lane + 1);
      }
    }
  }
};

// Memory is read once, in pieces that the first-level cache holds for their scale, their centre and
// their sums.
template <class T>
struct SpreadVectors {
  using Scalar = accumulators::Spread<T>;
  using V = Vector<T>;
  static constexpr Tag<T> d{};
  static constexpr Index kPiece = 128 * kLanes<T>;

  // A NaN shows in the sums anyway.
  struct Larger {
    template <class Lanes>
    HWY_INLINE Lanes operator()(Lanes a, Lanes b) const {
      return hn::Max(a, b);
    }
  };

  static HWY_NOINLINE accumulators::Moments line(const std::byte* first, Index count) {
    if (count > kPiece) {
      const Index half = count / 2 & -kLanes<T>;
      return accumulators::merge(line(first, half), line(first + half * sizeof(T), count - half));
    }
    // Each of the four readings fetches a little further, so memory stays busy.
    Index lead = count * sizeof(T) / 2;
    const auto total = [&](const auto& combine, const auto& lift) HWY_ATTR {
      return hn::GetLane(combine_lanes(
          combine_vectors<T>(first, count, combine, lift, lead += count * sizeof(T) / 4), combine));
    };
    const T scale = Scalar::scale_for(total(Larger(), [](V x) HWY_ATTR { return hn::Abs(x); }));
    const auto scaled = [&](V x) HWY_ATTR { return hn::Mul(x, hn::Set(d, scale)); };
    const T centre = total(Add(), scaled) / static_cast<T>(count);
    const auto gap = [&](V x)
                         HWY_ATTR { return hn::MulSub(x, hn::Set(d, scale), hn::Set(d, centre)); };
    return {static_cast<double>(count), scale, centre, total(Add(), gap),
            total(Add(), [&](V x) HWY_ATTR { return hn::Mul(gap(x), gap(x)); })};
  }

  static HWY_INLINE void strip(const Strip& strip, std::byte* to) {
    HWY_ALIGN std::array<std::array<std::array<T, kLanes<T>>, Strip::kWidth>, 4> fields;
    V scales[Strip::kWidth];
    V centres[Strip::kWidth];
    V sums[Strip::kWidth];
    V squares[Strip::kWidth];
    combine_rows<T>(strip, Larger(), [](V x, int) HWY_ATTR { return hn::Abs(x); }, scales);
    PLICA_FOR(i, Strip::kWidth) {
      hn::Store(scales[i], d, fields[0][i].data());
      for (T& each : fields[0][i]) each = Scalar::scale_for(each);
      scales[i] = hn::Load(d, fields[0][i].data());
    }
    combine_rows<T>(
        strip, Add(), [&](V x, int i) HWY_ATTR { return hn::Mul(x, scales[i]); }, centres);
    PLICA_FOR(i, Strip::kWidth)
    centres[i] = hn::Div(centres[i], hn::Set(d, static_cast<T>(strip.rows)));
    const auto gap = [&](V x, int i) HWY_ATTR { return hn::MulSub(x, scales[i], centres[i]); };
    combine_rows<T>(strip, Add(), gap, sums);
    combine_rows<T>(
        strip, Add(), [&](V x, int i) HWY_ATTR { return hn::Mul(gap(x, i), gap(x, i)); }, squares);
    PLICA_FOR(i, Strip::kWidth) {
      hn::Store(centres[i], d, fields[1][i].data());
      hn::Store(sums[i], d, fields[2][i].data());
      hn::Store(squares[i], d, fields[3][i].data());
    }
    _Pragma("GCC unroll 1") for (int i = 0; i < Strip::kWidth; ++i) {
      _Pragma("GCC unroll 1") for (Index lane = 0; lane < kLanes<T>; ++lane) {
        put(accumulators::Moments{static_cast<double>(strip.rows), fields[0][i][lane],
                                  fields[1][i][lane], fields[2][i][lane], fields[3][i][lane]},
            to, strip.columns[i] + lane);
      }
    }
  }
};

#undef PLICA_FOR

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
