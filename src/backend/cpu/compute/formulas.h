// The formulas of plan/operations.h as C++.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "base/convert.h"
#include "plan/operations.h"

namespace plica::cpu::formulas {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::ceil,
    std::copysign, std::cos, std::cosh, std::exp, std::expm1, std::fabs, std::floor, std::fmod,
    std::erf, std::hypot, std::isfinite, std::isinf, std::log, std::log10, std::log1p, std::log2,
    std::nextafter, std::pow, std::rint, std::sin, std::sinh, std::sqrt, std::tan, std::tanh,
    std::trunc;

inline constexpr int none = 0;

inline std::uint64_t whole_power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) power *= (exponent & 1) != 0 ? base : 1;
  return power;
}

#define PLICA_X(function)    \
  template <class C>         \
  auto c_##function(C a) {   \
    return std::function(a); \
  }
// clang-format off
PLICA_X(acos) PLICA_X(acosh) PLICA_X(asin) PLICA_X(asinh) PLICA_X(atan) PLICA_X(atanh) PLICA_X(cos)
PLICA_X(cosh) PLICA_X(exp) PLICA_X(imag) PLICA_X(log) PLICA_X(real) PLICA_X(sin) PLICA_X(sinh)
PLICA_X(sqrt) PLICA_X(tan) PLICA_X(tanh)
#undef PLICA_X

template <class C> C c_divide(C a, C b) { return a / b; }
template <class C> C c_pow(C a, C b) { return std::pow(a, b); }
// clang-format on

template <DType kType>
struct TypeOf;
#define PLICA_X(constant, text, Type, family) \
  template <>                                 \
  struct TypeOf<constant> {                   \
    using type = Type;                        \
  };
PLICA_DETAIL_FOR_EACH_DTYPE(PLICA_X)
#undef PLICA_X

template <plan::Operation kOperation, class Value>
using Result = typename TypeOf<plan::result_of(kOperation, dtype_of<Value>)>::type;
template <plan::Operation kOperation, class Value>
using First = std::conditional_t<plan::arity(kOperation) == 3, bool, Value>;

template <plan::Operation kOperation>
struct Formula;

// One formula serves every type of its kind, so parts of it are idle for some.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wbool-compare"
#endif
#pragma GCC diagnostic ignored "-Wint-in-bool-context"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
// NOLINTBEGIN
#define PLICA_X(name, arity, takes, gives, kernel, for_whole, for_real, for_complex, description) \
  template <>                                                                                     \
  struct Formula<plan::Operation::name> {                                                         \
    template <class A, class V>                                                                   \
    [[gnu::always_inline]] static auto of(A a, V b, V c) {                                        \
      using T = typename TypeOf<real_type(dtype_of<V>)>::type;                                    \
      T t, u;                                                                                     \
      if constexpr (std::is_integral_v<V>) {                                                      \
        using W = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;               \
        constexpr W bits = 8 * sizeof(T);                                                         \
        constexpr T ones = static_cast<T>(-1);                                                    \
        constexpr bool is_signed = std::is_signed_v<T>;                                           \
        return for_whole;                                                                         \
      } else if constexpr (kIsComplex<V>) {                                                       \
        const T x = V(a).real(), y = V(a).imag(), p = b.real(), q = b.imag();                     \
        const auto c_make = [](T real, T imaginary) { return V(real, imaginary); };               \
        return for_complex;                                                                       \
      } else {                                                                                    \
        return for_real;                                                                          \
      }                                                                                           \
    }                                                                                             \
  };
PLICA_FOR_EACH_OPERATION(PLICA_X)
#undef PLICA_X
// NOLINTEND
#pragma GCC diagnostic pop

template <plan::Operation kOperation, class Value>
[[gnu::always_inline]] inline Result<kOperation, Value> evaluate(First<kOperation, Value> a,
                                                                 Value b = {}, Value c = {}) {
  return static_cast<Result<kOperation, Value>>(Formula<kOperation>::of(a, b, c));
}

// Complex numbers go part by part, since the compiler would copy a whole one through the stack.
template <class T>
[[gnu::always_inline]] inline T load(const std::byte* from) {
  if constexpr (kIsComplex<T>) {
    using Part = typename T::value_type;
    return {load_element<Part>(from), load_element<Part>(from + sizeof(Part))};
  } else {
    return load_element<T>(from);
  }
}

template <class T>
[[gnu::always_inline]] inline void store(T value, std::byte* to) {
  if constexpr (kIsComplex<T>) {
    store(value.real(), to);
    store(value.imag(), to + sizeof(T) / 2);
  } else {
    std::memcpy(to, &value, sizeof(T));
  }
}

// Applies the formula to adjacent elements. The result may lie exactly on an operand.
template <plan::Operation kOperation, class Value>
[[gnu::always_inline]] inline void evaluate_all(const std::byte* a, const std::byte* b,
                                                const std::byte* c, std::byte* to,
                                                std::int64_t count) {
  using A = First<kOperation, Value>;
  constexpr int kArity = plan::arity(kOperation);
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = evaluate<kOperation, Value>(
        load<A>(a + i * sizeof(A)), kArity > 1 ? load<Value>(b + i * sizeof(Value)) : Value{},
        kArity > 2 ? load<Value>(c + i * sizeof(Value)) : Value{});
    store(value, to + i * sizeof(value));
  }
}

// Whether the compiler vectorises the formula for this type.
constexpr bool is_vectorised(plan::Operation operation, DType type) {
  using enum plan::Operation;
  if (kind(type) != Kind::Complex) return plan::definition(operation).kernel != plan::Kernel::kDear;
  return std::ranges::count(std::array{conj, equal, imag, not_equal, real}, operation) > 0;
}

// The type whose kernel serves `type`.
constexpr DType kernel_type(plan::Operation operation, DType type) {
  if (kind(type) != Kind::Signed || plan::definition(operation).kernel != plan::Kernel::kModular)
    return type;
  return static_cast<DType>(static_cast<int>(type) + static_cast<int>(uint8) -
                            static_cast<int>(int8));
}

// Returns `Maker::make<operation, T>()` for the type T whose kernel serves `type`, or null unless
// plans have such steps and `is_vectorised` is `kVectorised`.
template <class Pointer, bool kVectorised, class Maker>
Pointer choose(plan::Operation operation, DType type) {
  const auto of_type = [&]<plan::Operation kOperation>() {
    return visit_dtype(type, []<class T>() -> Pointer {
      if constexpr (plan::has_step(kOperation, dtype_of<T>) &&
                    is_vectorised(kOperation, dtype_of<T>) == kVectorised) {
        return Maker::template make<kOperation,
                                    typename TypeOf<kernel_type(kOperation, dtype_of<T>)>::type>();
      }
      return nullptr;
    });
  };
  switch (operation) {
#define PLICA_X(name, ...)    \
  case plan::Operation::name: \
    return of_type.template operator()<plan::Operation::name>();
    PLICA_FOR_EACH_OPERATION(PLICA_X)
#undef PLICA_X
    case plan::Operation::cast:
      break;
  }
  return nullptr;
}

}  // namespace plica::cpu::formulas
