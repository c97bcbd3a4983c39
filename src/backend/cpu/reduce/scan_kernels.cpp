// Compiles the scans once per instruction set. Several lines advance together, so that none waits
// for its own last result: as vectors if they lie side by side, and else in scalar registers. A
// tree within a vector would let the running sum of positive floats fall.
#include "backend/cpu/reduce/scan_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/reduce/scan_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

template <plan::Operation kOperation, class T>
struct Scanner {
  static constexpr Index kSize = sizeof(T);
  static constexpr int kSeparateLines = 4;

  static HWY_INLINE T combine(T a, T b) { return formulas::evaluate<kOperation, T>(a, b); }

  template <int kCount, bool kHasStarts, bool kWritesAll>
  static HWY_INLINE void separate(const Lines& lines, const std::byte* from,
                                  const std::byte* starts, std::byte* to) {
    std::array<T, kCount> totals;
    std::array<T, kCount> before{};
    const auto write = [&]() HWY_ATTR {
      _Pragma("GCC unroll 4") for (int i = 0; i < kCount; ++i) formulas::store(
          kHasStarts ? combine(before[i], totals[i]) : totals[i], to + i * lines.to.line);
    };
    _Pragma("GCC unroll 4") for (int i = 0; i < kCount; ++i) {
      totals[i] = formulas::load<T>(from + i * lines.from.line);
      if constexpr (kHasStarts) before[i] = formulas::load<T>(starts + i * lines.start_line);
    }
    for (Index left = lines.length - 1; left > 0; --left, to += lines.to.step) {
      if constexpr (kWritesAll) write();
      from += lines.from.step;
      _Pragma("GCC unroll 4") for (int i = 0; i < kCount; ++i) totals[i] =
          combine(totals[i], formulas::load<T>(from + i * lines.from.line));
    }
    write();
  }

  template <bool kHasStarts, bool kWritesAll>
  static HWY_NOINLINE void all_separate(const Lines lines, const std::byte* from,
                                        const std::byte* starts, std::byte* to) {
    const auto run = [&]<int kCount>(Index first) HWY_ATTR {
      separate<kCount, kHasStarts, kWritesAll>(
          lines, from + first * lines.from.line,
          kHasStarts ? starts + first * lines.start_line : nullptr, to + first * lines.to.line);
    };
    Index done = 0;
    for (; done + kSeparateLines <= lines.count; done += kSeparateLines)
      run.template operator()<kSeparateLines>(done);
    for (; done < lines.count; ++done) run.template operator()<1>(done);
  }

  static HWY_NOINLINE void combine_rows(const std::byte* a, const std::byte* b, std::byte* to,
                                        Index count) {
    formulas::evaluate_all<kOperation, T>(a, b, nullptr, to, count);
  }

  static void adjacent(const Lines& lines, const std::byte* from, const std::byte* starts,
                       std::byte* to) {
    HWY_ALIGN std::array<std::byte, Lines::kAdjacentBytes> own;
    const std::byte* totals = from;
    if (starts == nullptr) std::memcpy(to, from, lines.count * kSize);
    for (Index i = 0; i < lines.length; ++i) {
      std::byte* const results = to + i * lines.to.step;
      std::byte* const next = starts != nullptr ? own.data() : results;
      if (i > 0)
        combine_rows(std::exchange(totals, next), from + i * lines.from.step, next, lines.count);
      if (starts != nullptr) combine_rows(starts, totals, results, lines.count);
    }
  }

  static void run(const Lines& lines, const std::byte* from, const std::byte* starts,
                  std::byte* to) {
    const bool is_adjacent = lines.from.line == kSize && lines.to.line == kSize &&
                             (starts == nullptr || lines.start_line == kSize);
    if (!is_adjacent || lines.count * kSize < 64) {
      if (starts != nullptr) return all_separate<true, true>(lines, from, starts, to);
      return (lines.to.step != 0 ? all_separate<false, true>
                                 : all_separate<false, false>)(lines, from, starts, to);
    }
    Lines some = lines;
    for (Index done = 0; done < lines.count; done += some.count) {
      some.count = std::min(lines.count - done, Lines::kAdjacentBytes / kSize);
      adjacent(some, from + done * kSize, starts != nullptr ? starts + done * kSize : nullptr,
               to + done * kSize);
    }
  }
};

template <plan::Operation kOperation>
ScanKernel kernel_for(DType type) {
  return visit_dtype(type, []<class T>() -> ScanKernel {
    if constexpr (plan::has_step(kOperation, dtype_of<T>)) {
      using Modular =
          typename formulas::TypeOf<formulas::kernel_type(kOperation, dtype_of<T>)>::type;
      // The compiler's vectors would contract the parts of a complex product.
      if constexpr (!kIsComplex<T> || kOperation == plan::Operation::add ||
                    HWY_TARGET == HWY_STATIC_TARGET)
        return Scanner<kOperation, Modular>::run;
    }
    return nullptr;
  });
}

ScanKernel select_scan_kernel(plan::Operation operation, DType type) {
  using enum plan::Operation;
  return operation == add ? kernel_for<add>(type) : kernel_for<multiply>(type);
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_scan_kernel);

ScanKernel scan_kernel(plan::Operation operation, DType type) {
  const ScanKernel kernel = HWY_DYNAMIC_DISPATCH(select_scan_kernel)(operation, type);
  return kernel != nullptr ? kernel : HWY_STATIC_DISPATCH(select_scan_kernel)(operation, type);
}

}  // namespace plica::cpu
#endif
