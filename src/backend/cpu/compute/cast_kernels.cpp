// Compiles the conversions once per instruction set. Most are plain loops over `convert`, which the
// compiler vectorises. Every target gives the bits that `convert` defines.
#include <algorithm>

#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/targets.h"
#include "base/convert.h"
#include "plan/program.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/cast_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

template <class From, class To>
void cast(const std::byte* HWY_RESTRICT from, const std::byte* /*b*/, const std::byte* /*c*/,
          std::byte* HWY_RESTRICT to, Index count) {
  Index i = 0;
#if PLICA_HAS_HALVES
  constexpr Index kStep = kLanes<float>;
  if constexpr (std::is_same_v<From, Float16>) {
    for (; i + kStep <= count; i += kStep) {
      const auto bits = load_lanes(BitsTag<From, Tag<To>>(), from + i * sizeof(From));
      store_lanes(widened<From>(Tag<To>(), bits), to + i * sizeof(To));
    }
  } else if constexpr (std::is_same_v<From, float> &&
                       (std::is_same_v<To, Float16> || std::is_same_v<To, std::uint8_t>)) {
    for (; i + kStep <= count; i += kStep) {
      const auto values = load_lanes(Tag<From>(), from + i * sizeof(From));
      store_lanes(narrowed<To>(Tag<From>(), values), to + i * sizeof(To));
    }
  }
#endif
  for (; i < count; ++i) {
    const From given = formulas::load<From>(from + i * sizeof(From));
    std::byte* const result = to + i * sizeof(To);
    // GCC vectorises none of the first three as they stand in `convert`.
    if constexpr (std::is_same_v<From, bool> && std::is_floating_point_v<To>) {
      formulas::store(
          static_cast<To>(std::min<std::int32_t>(load_element<std::uint8_t>(from + i), 1)), result);
    } else if constexpr (kIsComplex<To>) {
      formulas::store(convert<typename To::value_type>(std::real(given)), result);
      formulas::store(convert<typename To::value_type>(std::imag(given)), result + sizeof(To) / 2);
    } else if constexpr (kIsComplex<From> && std::is_same_v<To, bool>) {
      formulas::store(static_cast<std::uint8_t>(int{given.real() != 0} | int{given.imag() != 0}),
                      result);
    } else {
      formulas::store(convert<To>(given), result);
    }
  }
}

// An integer wraps to the same bits whether the result is signed or not.
template <class From, class To>
constexpr StepKernel kernel_for() {
  if constexpr (std::is_same_v<From, To> ||
                plan::next_hop(dtype_of<From>, dtype_of<To>) != dtype_of<To>) {
    return nullptr;
  } else if constexpr (std::is_integral_v<From> && kind(dtype_of<To>) == Kind::Signed) {
    return cast<From, std::make_unsigned_t<To>>;
  } else {
    return cast<From, To>;
  }
}

template <class From>
StepKernel kernel_from(DType to) {
#define PLICA_X(constant, text, Type, family) kernel_for<From, Type>(),
  static constexpr StepKernel kKernels[] = {PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)};
#undef PLICA_X
  return kKernels[static_cast<int>(to)];
}

StepKernel select_cast_kernel(DType from, DType to) {
#define PLICA_X(constant, text, Type, family) kernel_from<Type>,
  static constexpr StepKernel (*kRows[])(DType) = {PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)};
#undef PLICA_X
  return kRows[static_cast<int>(from)](to);
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_cast_kernel);

StepKernel cast_kernel(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(select_cast_kernel)(from, to);
}

}  // namespace plica::cpu
#endif
