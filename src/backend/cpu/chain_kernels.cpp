// Compiles the kernels of chain.h once per instruction set.
#include <algorithm>
#include <cstring>

#include "backend/cpu/chain.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/chain_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Enough vectors to hide the time that a link takes to decode, and an addition to finish.
constexpr int kVectors = 8;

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

  template <class Combine>
  HWY_INLINE void take(const std::byte* from, Combine combine) {
    _Pragma("GCC unroll 8") for (int i = 0; i < kCount; ++i) values[i] =
        combine(values[i], load(from + i * kVectorBytes));
  }
  template <class Combine>
  HWY_INLINE void take_one(V operand, Combine combine) {
    _Pragma("GCC unroll 8") for (int i = 0; i < kCount; ++i) values[i] =
        combine(values[i], operand);
  }
  HWY_INLINE void store(std::byte* to) const {
    _Pragma("GCC unroll 8") for (int i = 0; i < kCount; ++i) {
      const V value = values[i];
      std::memcpy(to + i * kVectorBytes, &value, kVectorBytes);
    }
  }

  V values[kCount];
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is an expression of its own.
#define PLICA_COMBINE(result) \
  []([[maybe_unused]] V a, [[maybe_unused]] V b) HWY_ATTR { return result; }

template <class D, int kCount>
HWY_INLINE Index run_blocks(std::span<const Link> links, std::byte* const* places, Range elements,
                            Index row) {
  using Values = Block<D, kCount>;
  using V = typename Values::V;
  Index done = elements.begin;
  Values block;
  block.take_one(hn::Zero(D()), PLICA_COMBINE(b));
  for (; done + Values::kElements <= elements.end; done += Values::kElements) {
    const Index offset = done * sizeof(typename Values::T);
    for (const Link& link : links) {
      if (link.load >= 0) block.take(places[link.load] + offset, PLICA_COMBINE(b));
      const std::byte* const operand = places[link.operand];
      switch (link.kind) {
#define PLICA_CASES(name, result)                                                     \
  case Link::name:                                                                    \
    block.take(operand + offset, PLICA_COMBINE(result));                              \
    break;                                                                            \
  case Link::name + Link::kScalar:                                                    \
    block.take_one(Values::splat(operand + row * link.pitch), PLICA_COMBINE(result)); \
    break;
        PLICA_CASES(kAdd, hn::Add(a, b))
        PLICA_CASES(kSubtract, hn::Sub(a, b))
        PLICA_CASES(kSubtractFrom, hn::Sub(b, a))
        PLICA_CASES(kMultiply, hn::Mul(a, b))
        PLICA_CASES(kDivide, hn::Div(a, b))
        PLICA_CASES(kDivideInto, hn::Div(b, a))
#undef PLICA_CASES
        case Link::kSquare:
          block.take_one(hn::Zero(D()), PLICA_COMBINE(hn::Mul(a, a)));
          break;
        default:
          block.take_one(Values::splat(operand + row * link.pitch), PLICA_COMBINE(b));
      }
      if (link.store >= 0) block.store(places[link.store] + offset);
    }
  }
  return done;
}

template <class T>
void run_chain(std::span<const Link> links, std::byte* const* places, Range elements,
               Index row_length) {
  for (Index row = elements.begin < row_length ? 0 : elements.begin / row_length;
       elements.size() > 0; ++row) {
    Range part{elements.begin, std::min(elements.end, (row + 1) * row_length)};
    elements.begin = part.end;
    part.begin = run_blocks<hn::ScalableTag<T>, kVectors>(links, places, part, row);
    if (part.size() == 0) continue;
    part.begin = run_blocks<hn::ScalableTag<T>, 1>(links, places, part, row);
    run_blocks<hn::CappedTag<T, 1>, 1>(links, places, part, row);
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
      // The formulas of these operations, in which a NaN on either side wins.
      if constexpr (kOperation == plan::Operation::add) {
        block.take(row, PLICA_COMBINE(hn::Add(a, b)));
      } else if constexpr (kOperation == plan::Operation::maximum) {
        block.take(row,
                   PLICA_COMBINE(hn::IfThenElse(hn::AndNot(hn::Gt(a, b), hn::Eq(a, a)), b, a)));
      } else {
        block.take(row,
                   PLICA_COMBINE(hn::IfThenElse(hn::AndNot(hn::Lt(a, b), hn::Eq(a, a)), b, a)));
      }
    }
    block.store(to + done * sizeof(T));
  }
  return done;
}
#undef PLICA_COMBINE

template <plan::Operation kOperation, class T>
void combine_columns(const std::byte* from, Index rows, Index width, std::byte* to) {
  const Index done = combine_blocks<kOperation, T, kVectors / 2>(from, rows, width, to, 0);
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
