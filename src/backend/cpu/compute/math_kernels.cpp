// Compiles the dear functions of floats, and complex arithmetic, once per instruction set.
#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/math_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/compute/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

#if PLICA_HAS_VECTORS
using plan::Operation;

// An operation on as many elements at a time as a vector has lanes.
template <Operation kOperation, class Value>
struct Vectorised {
  using T = typename formulas::TypeOf<real_type(dtype_of<Value>)>::type;
  using Result = formulas::Result<kOperation, Value>;
  using V = Vector<T>;
  static constexpr Tag<T> d{};
  static constexpr Index kStep = kLanes<T>;
  static constexpr bool kIsBinary = plan::arity(kOperation) == 2;

  // The results of one step, some of which are wrong.
  struct Flawed {
    std::array<std::byte, kStep * sizeof(Result)> results;
    std::array<T, kStep> is_right;
  };

  static HWY_INLINE void load(const std::byte* from, V& first, V& second) {
    first = load_lanes(d, from);
    if constexpr (kIsComplex<Value>) {
      const V next = load_lanes(d, from + kVectorBytes);
      second = hn::ConcatOdd(d, next, first);
      first = hn::ConcatEven(d, next, first);
    }
  }

  static HWY_INLINE void store(const typename Functions<T>::Parts& parts, std::byte* to) {
    if constexpr (kIsComplex<Result>) {
      HWY_ALIGN std::array<T, 2 * kStep> pairs;
      hn::StoreInterleaved2(parts.real, parts.imaginary, d, pairs.data());
      store_lanes(hn::Load(d, pairs.data()), to);
      store_lanes(hn::Load(d, pairs.data() + kStep), to + kVectorBytes);
    } else {
      store_lanes(parts.real, to);
    }
  }

  // Stops at the first step that is flawed, and returns how far it came. With no other call in its
  // loop, the constants stay in registers.
  static HWY_NOINLINE Index attempt(const std::byte* a, const std::byte* b, std::byte* to,
                                    Range elements, Flawed& flawed) {
    for (Index i = elements.begin; i < elements.end; i += kStep) {
      V x = hn::Zero(d);
      V y = x;
      V p = x;
      V q = x;
      load(a + i * sizeof(Value), x, y);
      if constexpr (kIsBinary) load(b + i * sizeof(Value), p, q);
      const auto parts = [&]() HWY_ATTR -> typename Functions<T>::Parts {
        if constexpr (kIsComplex<Value>) {
          return Functions<T>::template of_complex<kOperation>(x, y, p, q);
        } else {
          const auto [value, is_right] = Functions<T>::template of<kOperation>(x, p);
          return {value, value, is_right};
        }
      }();
      if (HWY_UNLIKELY(!hn::AllTrue(d, parts.is_right))) {
        store(parts, flawed.results.data());
        hn::StoreU(hn::IfThenElseZero(parts.is_right, hn::Set(d, 1)), d, flawed.is_right.data());
        return i;
      }
      store(parts, to + i * sizeof(Result));
    }
    return elements.end;
  }

  // The formula mends single lanes, so no result depends on its neighbours.
  static HWY_NOINLINE void whole_steps(const std::byte* a, const std::byte* b, std::byte* to,
                                       Index count) {
    Flawed flawed;
    for (Index done = 0; done < count; done += kStep) {
      done = attempt(a, b, to, {done, count}, flawed);
      if (done == count) return;
      for (Index lane = 0; lane < kStep; ++lane) {
        if (flawed.is_right[lane] != 0) continue;
        const Index at = (done + lane) * Index{sizeof(Value)};
        formulas::store(formulas::evaluate<kOperation, Value>(formulas::load<Value>(a + at),
                                                              formulas::load<Value>(b + at)),
                        &flawed.results[lane * sizeof(Result)]);
      }
      std::memcpy(to + done * sizeof(Result), flawed.results.data(), flawed.results.size());
    }
  }

  static void run(const std::byte* a, const std::byte* b, const std::byte* /*c*/, std::byte* to,
                  Index count) {
    if constexpr (!kIsBinary) b = a;
    const Index whole = count - count % kStep;
    whole_steps(a, b, to, whole);
    if (whole == count) return;
    // The last element fills the spare lanes, as it is likely to be within range.
    std::array<std::array<std::byte, kStep * sizeof(Value)>, 3> tail;
    for (Index lane = 0; lane < kStep; ++lane) {
      const Index at = std::min(whole + lane, count - 1) * Index{sizeof(Value)};
      std::memcpy(&tail[0][lane * sizeof(Value)], a + at, sizeof(Value));
      std::memcpy(&tail[1][lane * sizeof(Value)], b + at, sizeof(Value));
    }
    whole_steps(tail[0].data(), tail[1].data(), tail[2].data(), kStep);
    std::memcpy(to + whole * sizeof(Result), tail[2].data(), (count - whole) * sizeof(Result));
  }
};

// The formulas that need no parts apart. The compiler's own vectors would contract the products.
template <Operation kOperation, class Value>
void on_pairs(const std::byte* a, const std::byte* b, const std::byte* /*c*/, std::byte* to,
              Index count) {
  using T = typename Value::value_type;
  if constexpr (plan::arity(kOperation) == 1) b = a;
  const auto step = [&](auto d, Index i) HWY_ATTR {
    const auto x = load_lanes(d, a + i * sizeof(Value));
    const auto y = load_lanes(d, b + i * sizeof(Value));
    if constexpr (kOperation == Operation::add) {
      store_lanes(hn::Add(x, y), to + i * sizeof(Value));
    } else if constexpr (kOperation == Operation::subtract) {
      store_lanes(hn::Sub(x, y), to + i * sizeof(Value));
    } else if constexpr (kOperation == Operation::negative) {
      store_lanes(hn::Neg(x), to + i * sizeof(Value));
    } else {
      const auto straight = hn::Mul(hn::DupEven(x), y);
      const auto crossed = hn::Mul(hn::DupOdd(x), hn::Reverse2(d, y));
      store_lanes(hn::OddEven(hn::Add(straight, crossed), hn::Sub(straight, crossed)),
                  to + i * sizeof(Value));
    }
  };
  Index i = 0;
  for (; i + kLanes<T> / 2 <= count; i += kLanes<T> / 2) step(Tag<T>(), i);
  for (; i < count; ++i) step(hn::FixedTag<T, 2>(), i);
}

struct Maker {
  template <Operation kOperation, class T>
  static StepKernel make() {
    using enum Operation;
    constexpr auto kIsOneOf = [](auto... some) { return ((kOperation == some) || ...); };
    if constexpr (std::is_floating_point_v<T> ||
                  (kIsComplex<T> && kIsOneOf(abs, divide, exp, reciprocal))) {
      return Vectorised<kOperation, T>::run;
    } else if constexpr (kIsComplex<T> && kIsOneOf(add, subtract, negative, multiply, square)) {
      return on_pairs<kOperation, T>;
    } else {
      return nullptr;
    }
  }
};

StepKernel select_math_kernel(Operation operation, DType type) {
  return formulas::choose<StepKernel, false, Maker>(operation, type);
}
#else
StepKernel select_math_kernel(plan::Operation /*operation*/, DType /*type*/) { return nullptr; }
#endif

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_math_kernel);

StepKernel math_kernel(plan::Operation operation, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_math_kernel)(operation, type);
}

}  // namespace plica::cpu
#endif
