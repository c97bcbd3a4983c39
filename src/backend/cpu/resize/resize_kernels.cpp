// Compiles the sums of rows once per instruction set.
#include "backend/cpu/resize/resize_kernels.h"

#include <cstdint>
#include <type_traits>

#include "backend/cpu/targets.h"
#include "base/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/resize/resize_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class From, class To>
struct RowSums {
  static constexpr bool kIsFixed = std::is_integral_v<From>;
  static constexpr int kSumBits = ResizePrimitive::kValueBits - 1;
  using T = std::conditional_t<kIsFixed, std::int16_t, From>;

  template <class D>
  static HWY_INLINE hn::Vec<D> term(D d, const std::byte* from, hn::Vec<D> weight) {
    if constexpr (std::is_same_v<From, std::uint8_t>) {
      const auto bytes = load_lanes(hn::Rebind<From, D>(), from);
      return hn::MulFixedPoint15(
          hn::ShiftLeft<ResizePrimitive::kValueBits>(hn::PromoteTo(d, bytes)), weight);
    } else if constexpr (kIsFixed) {
      return hn::MulFixedPoint15(load_lanes(d, from), weight);
    } else {
      return hn::Mul(load_lanes(d, from), weight);
    }
  }

  template <class D>
  static HWY_INLINE void finish(D d, hn::Vec<D> sum, bool clips, std::byte* to) {
    const auto clipped = [&](T most) HWY_ATTR {
      return hn::Min(hn::Max(sum, hn::Zero(d)), hn::Set(d, most));
    };
    if constexpr (std::is_same_v<To, std::uint8_t>) {
      const auto rounded = hn::ShiftRight<kSumBits>(hn::Add(sum, hn::Set(d, 1 << (kSumBits - 1))));
      store_lanes(hn::DemoteTo(hn::Rebind<To, D>(), rounded), to);
    } else if constexpr (kIsFixed) {
      store_lanes(hn::ShiftLeft<1>(clipped(255 << kSumBits)), to);
    } else {
      store_lanes(clips ? clipped(255) : sum, to);
    }
  }

  // The last vector of a row moves back to overlap the one before.
  template <class D>
  static void rows_of(const WeightedRows& given, Flow& flow) {
    constexpr D d;
    constexpr Index kCount = hn::MaxLanes(d);
    if constexpr (kCount > 1) {
      if (given.width < kCount) return rows_of<hn::Half<D>>(given, flow);
    }
    const WeightedRows rows = given;
    Lookahead ahead = flow.ahead;
    for (Index row = 0; row < rows.count; ++row) {
      const Index taps = rows.taps[row].count;
      const std::byte* const weights = rows.weights + row * rows.weights_pitch;
      const std::byte* const first =
          rows.from + (rows.taps[row].first - rows.first) * rows.from_pitch;
      const auto sum = [&]<int kVectors>(Index column) HWY_ATTR __attribute__((always_inline)) {
        const std::byte* from = first + column * sizeof(From);
        hn::Vec<D> sums[kVectors];
        hn::Vec<D> weight = splat(d, weights);
        for (int i = 0; i < kVectors; ++i)
          sums[i] = term(d, from + i * kCount * sizeof(From), weight);
        for (Index tap = 1; tap < taps; ++tap) {
          from += rows.from_pitch;
          weight = splat(d, weights + tap * sizeof(T));
          for (int i = 0; i < kVectors; ++i)
            sums[i] = hn::Add(sums[i], term(d, from + i * kCount * sizeof(From), weight));
        }
        std::byte* const to = rows.to + row * rows.to_pitch + column * sizeof(To);
        for (int i = 0; i < kVectors; ++i)
          finish(d, sums[i], rows.clips, to + i * kCount * sizeof(To));
        ahead.progress(kVectors * kCount * taps);
      };
      Index done = 0;
      if constexpr (kCount == hn::MaxLanes(hn::ScalableTag<T>())) {
        for (; done + 6 * kCount <= rows.width; done += 6 * kCount)
          sum.template operator()<6>(done);
        for (; done + 2 * kCount <= rows.width; done += 2 * kCount)
          sum.template operator()<2>(done);
      }
      for (; done < rows.width; done += kCount)
        sum.template operator()<1>(std::min(done, rows.width - kCount));
    }
    flow.ahead = ahead;
  }

  static constexpr ResizeKernel kRun = rows_of<hn::ScalableTag<T>>;
};

ResizeKernel select_resize_kernel(DType from, DType to) {
  if (from == float32) return RowSums<float, float>::kRun;
  if (from == float64) return RowSums<double, double>::kRun;
  if (from == int16) return RowSums<std::int16_t, std::uint8_t>::kRun;
  return to == int16 ? RowSums<std::uint8_t, std::int16_t>::kRun
                     : RowSums<std::uint8_t, std::uint8_t>::kRun;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_resize_kernel);

ResizeKernel resize_kernel(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(select_resize_kernel)(from, to);
}

}  // namespace plica::cpu
#endif
