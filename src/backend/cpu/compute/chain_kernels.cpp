// Compiles the kernels of chain.h once per instruction set.
#include <algorithm>
#include <cstring>

#include "backend/cpu/compute/chain.h"
#include "backend/cpu/targets.h"
#include "base/cache_line.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/chain_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Enough vectors to hide the time that a link takes to decode, and an addition to finish.
#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
constexpr int kVectors = 16;
#else
constexpr int kVectors = 8;
#endif

// A block reads one operand at a time, in a burst that the hardware does not fetch ahead of. On
// Zen 5, asking this many bytes ahead makes a stencil in the last-level cache 1.5 times as fast.
constexpr Index kFetchLead = 2048;

// A few vectors that stay in registers. Their memory may be unaligned, even for its type.
template <class D, int kCount>
struct Block {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr Index kVectorBytes = hn::MaxLanes(D()) * sizeof(T);
  static constexpr Index kElements = kCount * hn::MaxLanes(D());

  // An implicit one would not be compiled for this instruction set, as NEON's vectors need.
  HWY_INLINE Block() {}  // NOLINT(modernize-use-equals-default)

  static HWY_INLINE V load(const std::byte* from) {
    const hn::Repartition<std::uint8_t, D> bytes;
    if constexpr (hn::MaxLanes(D()) == 1) {
      return splat(from);
    } else {
      return hn::BitCast(D(), hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
    }
  }
  static HWY_INLINE V splat(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return hn::Set(D(), value);
  }

  // The second half of the vectors begins `gap` bytes after the first. If that is less than
  // `kHalfBytes` they overlap, so a block serves any length from half of its own on.
  static constexpr int kHalf = (kCount + 1) / 2;
  static constexpr Index kHalfBytes = kHalf * kVectorBytes;
  template <class Byte>
  static HWY_INLINE Byte* address(Byte* first, int i, Index gap) {
    return i < kHalf ? first + i * kVectorBytes : first + gap + (i - kHalf) * kVectorBytes;
  }

  template <class Combine>
  HWY_INLINE void take(const std::byte* from, Combine combine, Index gap = kHalfBytes) {
    _Pragma("GCC unroll 16") for (int i = 0; i < kCount; ++i) values[i] =
        combine(values[i], load(address(from, i, gap)));
  }
  template <class Combine>
  HWY_INLINE void take_one(V operand, Combine combine) {
    _Pragma("GCC unroll 16") for (int i = 0; i < kCount; ++i) values[i] =
        combine(values[i], operand);
  }
  HWY_INLINE void store(std::byte* to, Index gap = kHalfBytes) const {
    _Pragma("GCC unroll 16") for (int i = 0; i < kCount; ++i) {
      const V value = values[i];
      std::memcpy(address(to, i, gap), &value, kVectorBytes);
    }
  }

  V values[kCount];
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is an expression of its own.
#define PLICA_COMBINE(result) \
  []([[maybe_unused]] V a, [[maybe_unused]] V b) HWY_ATTR { return result; }

// The formulas of these operations, in which a NaN on either side wins.
template <class V>
HWY_INLINE V larger(V a, V b) {
  return hn::IfThenElse(hn::AndNot(hn::Gt(a, b), hn::Eq(a, a)), b, a);
}
template <class V>
HWY_INLINE V smaller(V a, V b) {
  return hn::IfThenElse(hn::AndNot(hn::Lt(a, b), hn::Eq(a, a)), b, a);
}

// Runs all links on `length` elements: from half of a block to all of it.
template <class D, int kCount>
HWY_INLINE void run_block(std::span<const Link> links, std::byte* const* places, Index length) {
  using Values = Block<D, kCount>;
  using V = typename Values::V;
  const Index gap = length * sizeof(typename Values::T) - Values::kHalfBytes;
  Values block;
  block.take_one(hn::Zero(D()), PLICA_COMBINE(b));
  for (const Link& link : links) {
    if (link.load >= 0) block.take(places[link.load], PLICA_COMBINE(b), gap);
    const std::byte* const operand = places[link.operand];
    switch (link.kind) {
#define PLICA_BINARY(name, result)                                 \
  case Link::name:                                                 \
    block.take(operand, PLICA_COMBINE(result), gap);               \
    break;                                                         \
  case Link::name + Link::kScalar:                                 \
    block.take_one(Values::splat(operand), PLICA_COMBINE(result)); \
    break;
#define PLICA_UNARY(name, result)                         \
  case Link::name:                                        \
    block.take_one(hn::Zero(D()), PLICA_COMBINE(result)); \
    break;
      PLICA_BINARY(kAdd, hn::Add(a, b))
      PLICA_BINARY(kSubtract, hn::Sub(a, b))
      PLICA_BINARY(kSubtractFrom, hn::Sub(b, a))
      PLICA_BINARY(kMultiply, hn::Mul(a, b))
      PLICA_BINARY(kDivide, hn::Div(a, b))
      PLICA_BINARY(kDivideInto, hn::Div(b, a))
      PLICA_BINARY(kMaximum, larger(a, b))
      PLICA_BINARY(kMaximumOf, larger(b, a))
      PLICA_BINARY(kMinimum, smaller(a, b))
      PLICA_BINARY(kMinimumOf, smaller(b, a))
      PLICA_UNARY(kSquare, hn::Mul(a, a))
      PLICA_UNARY(kRoot, hn::Sqrt(a))
      PLICA_UNARY(kNegate, hn::Neg(a))
      PLICA_UNARY(kMagnitude, hn::Abs(a))
#undef PLICA_BINARY
#undef PLICA_UNARY
      default:
        block.take_one(Values::splat(operand), PLICA_COMBINE(b));
    }
    if (link.store >= 0) block.store(places[link.store], gap);
  }
}

// The smallest block that covers `length` elements, which are one or at least a vector.
template <class T, int kCount = kVectors>
HWY_INLINE void run_fitting_block(std::span<const Link> links, std::byte* const* places,
                                  Index length) {
  using D = hn::ScalableTag<T>;
  if constexpr (kCount > 2) {
    if (2 * length <= Block<D, kCount>::kElements)
      return run_fitting_block<T, kCount / 2>(links, places, length);
  } else {
    if (length == 1) return run_block<hn::CappedTag<T, 1>, 1>(links, places, 1);
  }
  run_block<D, kCount>(links, places, length);
}

template <class T>
void run_chain(const Chain& chain, std::byte* const* places, Range elements, Index row_length) {
  using Whole = Block<hn::ScalableTag<T>, kVectors>;
  constexpr Index kLanes = Whole::kElements / kVectors;
  HWY_ALIGN std::byte spills[Chain::kSpills][Whole::kElements * sizeof(T)];
  SmallVector<std::byte*, 48> now(chain.places.size(), nullptr);
  // A short slice is one of those between which a `Lookahead` fetches.
  const bool fetches = elements.size() * Index{sizeof(T)} > kFetchLead;
  Index row = elements.begin < row_length ? 0 : elements.begin / row_length;
  Index column = elements.begin - row * row_length;
  for (Index left = elements.size(); left > 0;) {
    // No block may leave less than a vector of its row.
    const Index rest = std::min(left, row_length - column);
    const Index length = rest < kLanes                      ? 1
                         : rest <= Whole::kElements         ? rest
                         : rest < Whole::kElements + kLanes ? Whole::kElements / 2
                                                            : Whole::kElements;
    std::byte** next = now.data();
    for (const auto& [index, spacing, is_tensor] : chain.places) {
      std::byte* const place = index >= 0
                                   ? places[index] + row * spacing.row + column * spacing.element
                                   : spills[-1 - index];
      *next++ = place;
      if (!is_tensor || !fetches) continue;
      _Pragma("GCC unroll 16") for (Index at = 0; at < 2 * Whole::kHalfBytes; at += kCacheLine) {
        __builtin_prefetch(place + kFetchLead + at);
      }
    }
    run_fitting_block<T>(chain.links, now.data(), length);
    left -= length;
    column += length;
    if (column < row_length) continue;
    column = 0;
    ++row;
  }
}

template <plan::Operation kOperation, class T, int kCount>
HWY_INLINE Index combine_blocks(const std::byte* from, Index rows, Index width, std::byte* to,
                                Index done) {
  using Values = Block<hn::ScalableTag<T>, kCount>;
  using V = typename Values::V;
  for (; done + Values::kElements <= width; done += Values::kElements) {
    const std::byte* row = from + done * sizeof(T);
    Values block;
    block.take_one(hn::Zero(hn::ScalableTag<T>()), PLICA_COMBINE(b));
    block.take(row, PLICA_COMBINE(b));
    for (Index left = rows - 1; left > 0; --left) {
      row += width * sizeof(T);
      if constexpr (kOperation == plan::Operation::add) {
        block.take(row, PLICA_COMBINE(hn::Add(a, b)));
      } else if constexpr (kOperation == plan::Operation::maximum) {
        block.take(row, PLICA_COMBINE(larger(a, b)));
      } else {
        block.take(row, PLICA_COMBINE(smaller(a, b)));
      }
    }
    block.store(to + done * sizeof(T));
  }
  return done;
}
#undef PLICA_COMBINE

template <plan::Operation kOperation, class T>
void combine_columns(const std::byte* from, Index rows, Index width, std::byte* to) {
  const Index done = combine_blocks<kOperation, T, 4>(from, rows, width, to, 0);
  combine_blocks<kOperation, T, 1>(from, rows, width, to, done);
}

ChainKernel select_chain_kernel(DType type) {
  return type == float32 ? run_chain<float> : run_chain<double>;
}

template <class T>
ColumnsKernel columns_kernel_of(plan::Operation operation) {
  using enum plan::Operation;
  if (operation == add) return combine_columns<add, T>;
  if (operation == maximum) return combine_columns<maximum, T>;
  return operation == minimum ? combine_columns<minimum, T> : nullptr;
}

ColumnsKernel select_columns_kernel(plan::Operation operation, DType type) {
  if (type == float32) return columns_kernel_of<float>(operation);
  return type == float64 ? columns_kernel_of<double>(operation) : nullptr;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_chain_kernel);
HWY_EXPORT(select_columns_kernel);

ChainKernel chain_kernel(DType type) { return HWY_DYNAMIC_DISPATCH(select_chain_kernel)(type); }

ColumnsKernel columns_kernel(plan::Operation operation, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_columns_kernel)(operation, type);
}

}  // namespace plica::cpu
#endif
