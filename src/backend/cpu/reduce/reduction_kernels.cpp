// Compiles the reducers once per instruction set.
#include "backend/cpu/reduce/reduction_kernels.h"

#include "backend/cpu/reduce/accumulators.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/reduce/reduction_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/reduce/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

template <class Scalar>
ReductionKernels kernels_of() {
  return {accumulators::along<Scalar>, accumulators::across<Scalar>};
}

#if PLICA_HAS_VECTORS
template <class Scalar>
struct VectorsFor;
template <Operation kOperation, class T>
struct VectorsFor<accumulators::Plain<kOperation, T>> : PlainVectors<kOperation, T> {};
template <class T>
  requires(sizeof(T) < 8)
struct VectorsFor<accumulators::Plain<Operation::add, T, std::uint64_t>> : WideningSum<T> {};
template <bool kLargest, class T>
struct VectorsFor<accumulators::Place<kLargest, T>> : PlaceVectors<kLargest, T> {};
template <class T>
struct VectorsFor<accumulators::Spread<T>> : SpreadVectors<T> {};

template <class Scalar>
ReductionKernels vector_kernels_of() {
  constexpr Index kEach = kVectorBytes / sizeof(typename Scalar::Term);
  const auto along = [](const Terms& given, std::byte* to) HWY_ATTR {
    const Terms terms = given;
    if (terms.columns < kEach) return accumulators::along<Scalar>(terms, to);
    for (Index row = 0; row < terms.rows; ++row)
      put(VectorsFor<Scalar>::line(terms.first + row * terms.pitch, terms.columns), to, row);
  };
  const auto across = [](const Terms& given, std::byte* to) HWY_ATTR {
    const Terms terms = given;
    if (terms.columns < kEach) return accumulators::across<Scalar>(terms, to);
    for (Index column = 0; column < terms.columns; column += Strip::kWidth * kEach) {
      Strip strip{terms.first, terms.rows, terms.pitch, {}};
      for (int i = 0; i < Strip::kWidth; ++i)
        strip.columns[i] = std::min(column + i * kEach, terms.columns - kEach);
      VectorsFor<Scalar>::strip(strip, to);
    }
  };
  return {along, across};
}
#else
template <class Scalar>
ReductionKernels vector_kernels_of() {
  return kernels_of<Scalar>();
}
#endif

template <bool kLargest, class T>
ReductionKernels extreme_kernels(const plan::Reducer& reducer) {
  constexpr auto kOperation = kLargest ? plan::Operation::maximum : plan::Operation::minimum;
  return reducer.is_plain() ? vector_kernels_of<accumulators::Plain<kOperation, T>>()
                            : vector_kernels_of<accumulators::Place<kLargest, T>>();
}

template <class T>
ReductionKernels kernels_for(const plan::Reducer& reducer) {
  using accumulators::Plain;
  using enum plan::Operation;
  using Modular = typename formulas::TypeOf<formulas::kernel_type(add, dtype_of<T>)>::type;
  constexpr bool kIsBool = std::is_same_v<T, bool>;
  if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
    if (dtype_of<T> != reducer.type) return vector_kernels_of<Plain<add, T, std::uint64_t>>();
  }
  if constexpr (!kIsComplex<T>) {
    if (reducer.operation == maximum || (kIsBool && reducer.operation == add))
      return extreme_kernels<true, T>(reducer);
    if (reducer.operation == minimum || kIsBool) return extreme_kernels<false, T>(reducer);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (!reducer.is_plain()) return vector_kernels_of<accumulators::Spread<T>>();
  }
  if constexpr (is_integer(dtype_of<T>)) {
    // Products are 64-bit unless they are asked not to be.
    if (reducer.operation == multiply)
      return sizeof(T) == 8 ? vector_kernels_of<Plain<multiply, std::uint64_t>>()
                            : kernels_of<Plain<multiply, Modular>>();
  }
  if constexpr (!kIsBool) return vector_kernels_of<Plain<add, Modular>>();
  return {};
}

ReductionKernels select_reduction_kernels(const plan::Reducer& reducer, DType terms) {
  return visit_dtype(terms, [&]<class T>() -> ReductionKernels {
    if constexpr (!kIsSmallFloat<T>) return kernels_for<T>(reducer);
    return {};
  });
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {
namespace {

using accumulators::Moments;
using accumulators::Ranked;

HWY_EXPORT(select_reduction_kernels);

void finish_places(const plan::Reducer& /*reducer*/, const std::byte* from, std::byte* to,
                   Index count) {
  for (Index i = 0; i < count; ++i)
    accumulators::put(load_element<Ranked>(from + i * sizeof(Ranked)).place, to, i);
}

template <class T>
void finish_moments(const plan::Reducer& reducer, const std::byte* from, std::byte* to,
                    Index count) {
  for (Index i = 0; i < count; ++i) {
    const auto moments = load_element<Moments>(from + i * sizeof(Moments));
    accumulators::put(static_cast<T>(accumulators::finish(reducer, moments)), to, i);
  }
}

ReductionKernels completed(ReductionKernels kernels, const plan::Reducer& reducer) {
  if (reducer.is_plain()) {
    kernels.merge = step_kernel(reducer.operation, reducer.type, reducer.type);
  } else if (reducer.gives == plan::Reducer::Gives::kPlace) {
    kernels.merge = accumulators::merge_all<Ranked>;
    kernels.finish = finish_places;
  } else {
    kernels.merge = accumulators::merge_all<Moments>;
    kernels.finish = reducer.type == float32 ? finish_moments<float> : finish_moments<double>;
  }
  return kernels;
}

}  // namespace

ReductionKernels reduction_kernels(const plan::Reducer& reducer, DType terms) {
  return completed(HWY_DYNAMIC_DISPATCH(select_reduction_kernels)(reducer, terms), reducer);
}

ReductionKernels merging_kernels(const plan::Reducer& reducer) {
  using accumulators::across, accumulators::along, accumulators::Merged;
  if (reducer.is_plain()) return reduction_kernels(reducer, reducer.type);
  if (reducer.gives == plan::Reducer::Gives::kPlace)
    return completed({along<Merged<Ranked>>, across<Merged<Ranked>>}, reducer);
  return completed({along<Merged<Moments>>, across<Merged<Moments>>}, reducer);
}

}  // namespace plica::cpu
#endif
