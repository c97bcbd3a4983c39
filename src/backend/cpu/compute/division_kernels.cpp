// Compiles the division of integers once per instruction set. No processor has a vector instruction
// for it, so these loops multiply, or divide floats, and give what the formulas give.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "backend/cpu/compute/divisors.h"
#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/division_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

using plan::Operation;

template <class T>
using Word = hwy::UnsignedFromSize<std::max<std::size_t>(sizeof(T), 2)>;

// libdivide's method without branches, which before its version 5 it has only for wider words.
class ShortDivider {
 public:
  explicit ShortDivider(std::uint32_t divisor)
      : shift_(std::bit_width(divisor) - 1),
        magic_(static_cast<std::uint16_t>((((2U << shift_) - divisor) << 16) / divisor + 1)),
        scale_(static_cast<std::uint16_t>(1U << (16 - shift_))) {}

  HWY_INLINE std::uint16_t divide(std::uint16_t x) const {
    const std::uint16_t low = upper_half(x, magic_);
    return upper_half((static_cast<std::uint16_t>(x - low) >> 1) + low, scale_);
  }

 private:
  static HWY_INLINE std::uint16_t upper_half(std::uint16_t a, std::uint16_t b) {
    return std::uint32_t{a} * b >> 16;
  }

  int shift_;
  std::uint16_t magic_;
  std::uint16_t scale_;
};

template <Operation kOperation, class T>
HWY_INLINE void store_result(T a, T b, Word<T> quotient, std::byte* to) {
  const auto rest = static_cast<Word<T>>(a) - 1U * quotient * static_cast<Word<T>>(b);
  formulas::store(static_cast<T>(kOperation == Operation::remainder ? rest : quotient), to);
}

// A float with many more digits than the operands is too near the quotient to cross a whole number.
template <Operation kOperation, class T>
void divide_as_floats(const std::byte* a, const std::byte* b, const std::byte* /*c*/, std::byte* to,
                      Index count) {
  using Float = std::conditional_t<sizeof(T) <= 2, float, double>;
  using Whole = std::conditional_t<sizeof(T) <= 2, std::int32_t, std::int64_t>;
  for (Index i = 0; i < count; ++i) {
    const auto x = load_element<T>(a + i * sizeof(T));
    const auto y = load_element<T>(b + i * sizeof(T));
    const Float exact = static_cast<Float>(x) / static_cast<Float>(y != 0 ? y : T{1});
    const auto quotient = static_cast<Word<T>>(static_cast<Whole>(std::floor(exact)));
    store_result<kOperation>(y != 0 ? x : T{0}, y, y != 0 ? quotient : 0, to + i * sizeof(T));
  }
}

// Rounding down is the division of a magnitude, with all bits flipped before and after if the
// quotient is negative.
template <Operation kOperation, class T>
void divide_by_one_number(const std::byte* a, const std::byte* b, const std::byte* /*c*/,
                          std::byte* to, Index count) {
  using W = Word<T>;
  const auto y = load_element<T>(b);
  const W turns = std::cmp_less(y, 0) ? static_cast<W>(-1) : 0;
  const W magnitude = (static_cast<W>(y) ^ turns) - turns;
  const auto each = [&](const auto& divide) HWY_ATTR {
    for (Index i = 0; i < count; ++i) {
      const auto x = load_element<T>(a + i * sizeof(T));
      const W flips = (turns != 0 ? x > 0 : std::cmp_less(x, 0)) ? static_cast<W>(-1) : 0;
      const W turned = (static_cast<W>(x) ^ turns) - turns;
      store_result<kOperation>(x, y, divide(turned ^ flips) ^ flips, to + i * sizeof(T));
    }
  };
  if (magnitude == 0) {
    std::memset(to, 0, count * sizeof(T));
  } else if (std::has_single_bit(magnitude)) {
    each([bits = std::countr_zero(magnitude)](W x) HWY_ATTR { return x >> bits; });
  } else if constexpr (sizeof(W) == 2) {
    each([divider = ShortDivider(magnitude)](W x) HWY_ATTR { return divider.divide(x); });
  } else if constexpr (sizeof(W) == 4) {
    each([divider = libdivide_u32_branchfree_gen(magnitude)](W x)
             HWY_ATTR { return libdivide_u32_branchfree_do(x, &divider); });
  } else {
    each([divider = libdivide_u64_branchfree_gen(magnitude)](W x)
             HWY_ATTR { return libdivide_u64_branchfree_do(x, &divider); });
  }
}

template <Operation kOperation>
StepKernel kernel_for(DType type, bool is_uniform) {
  return visit_dtype(type, [&]<class T>() -> StepKernel {
    if constexpr (is_integer(dtype_of<T>)) {
      if (is_uniform) return divide_by_one_number<kOperation, T>;
      if constexpr (sizeof(T) < 8) return divide_as_floats<kOperation, T>;
    }
    return nullptr;
  });
}

StepKernel select_division_kernel(Operation operation, DType type, bool is_uniform) {
  using enum Operation;
  if (operation == floor_divide) return kernel_for<floor_divide>(type, is_uniform);
  return operation == remainder ? kernel_for<remainder>(type, is_uniform) : nullptr;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_division_kernel);

StepKernel division_kernel(plan::Operation operation, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_division_kernel)(operation, type, false);
}

StepKernel uniform_kernel(plan::Operation operation, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_division_kernel)(operation, type, true);
}

}  // namespace plica::cpu
#endif
