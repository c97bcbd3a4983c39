/// Element-wise arithmetic, under the names of the Python Array API standard.
///
/// Every result is pending, and owns its operands. Shapes broadcast, and types are promoted as in
/// NumPy 2. A shape or a type that does not fit throws `ValueError` or `TypeError` at once.
#pragma once

#include <plica/tensor.h>

#include <concepts>
#include <optional>
#include <utility>

namespace plica {

/// An operand. A number takes the type of the tensors beside it, unless it is of a higher kind:
/// `bytes + 1` is uint8, and `floats * 0.1` float32. One that does not fit throws `OverflowError`.
class TensorOrScalar {
 public:
  TensorOrScalar(Tensor tensor) : tensor_(std::move(tensor)) {}
  TensorOrScalar(Scalar number) : number_(number) {}
  template <Element T>
  TensorOrScalar(T number) : number_(number) {}

  /// Null if it is a number.
  const Tensor* tensor() const { return tensor_ ? &*tensor_ : nullptr; }
  const Scalar& number() const { return number_; }

 private:
  std::optional<Tensor> tensor_;
  Scalar number_ = false;
};

/// The smallest type that holds both. Throws `TypeError` for float8 and another type.
DType result_type(DType a, DType b);
/// The same for a type and a number.
DType result_type(DType dtype, const Scalar& number);
/// Whether `result_type(from, to)` is `to`.
bool can_cast(DType from, DType to);

// Functions of one tensor. Those that are defined only for floats take integers as floats.
Tensor abs(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor bitwise_invert(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor conj(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor imag(const Tensor& x);
Tensor isfinite(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isnan(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor logical_not(const Tensor& x);
Tensor negative(const Tensor& x);
Tensor positive(const Tensor& x);
Tensor real(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor round(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor signbit(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor square(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor trunc(const Tensor& x);

// Functions of two. Integers wrap, and dividing one by 0 gives 0.
Tensor add(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor atan2(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor bitwise_and(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor bitwise_left_shift(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor bitwise_or(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor bitwise_right_shift(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor bitwise_xor(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor copysign(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor divide(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor equal(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor floor_divide(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor greater(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor greater_equal(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor hypot(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor less(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor less_equal(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor logaddexp(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor logical_and(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor logical_or(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor logical_xor(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor maximum(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor minimum(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor multiply(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor nextafter(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor not_equal(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor pow(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor remainder(const TensorOrScalar& x1, const TensorOrScalar& x2);
Tensor subtract(const TensorOrScalar& x1, const TensorOrScalar& x2);

/// `x1` where `condition` is true or not 0, and else `x2`.
Tensor where(const TensorOrScalar& condition, const TensorOrScalar& x1, const TensorOrScalar& x2);
/// `x` within the bounds that are given. NaN stays.
Tensor clip(const Tensor& x, const std::optional<TensorOrScalar>& min,
            const std::optional<TensorOrScalar>& max = std::nullopt);

namespace detail {
template <class A, class B>
concept Operands = (std::same_as<A, Tensor> && std::convertible_to<B, TensorOrScalar>) ||
                   (std::same_as<B, Tensor> && std::convertible_to<A, TensorOrScalar>);

using Binary = Tensor (*)(const TensorOrScalar&, const TensorOrScalar&);
void update(const char* operation, Binary function, const Tensor& target,
            const TensorOrScalar& other);
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define PLICA_OPERATOR(sign, function)           \
  template <class A, class B>                    \
    requires detail::Operands<A, B>              \
  Tensor operator sign(const A& a, const B& b) { \
    return function(a, b);                       \
  }
/// An operator such as `+=` writes in place, now. It throws unless the tensor is writable, and the
/// result has its shape and no higher kind.
#define PLICA_OPERATORS(sign, function)                                        \
  PLICA_OPERATOR(sign, function)                                               \
  inline Tensor operator sign## = (const Tensor& a, const TensorOrScalar& b) { \
    detail::update(#sign "=", function, a, b);                                 \
    return a;                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
PLICA_OPERATORS(+, add)
PLICA_OPERATORS(-, subtract)
PLICA_OPERATORS(*, multiply)
PLICA_OPERATORS(/, divide)
PLICA_OPERATORS(%, remainder)
PLICA_OPERATORS(&, bitwise_and)
PLICA_OPERATORS(|, bitwise_or)
PLICA_OPERATORS(^, bitwise_xor)
PLICA_OPERATORS(<<, bitwise_left_shift)
PLICA_OPERATORS(>>, bitwise_right_shift)
PLICA_OPERATOR(==, equal)
PLICA_OPERATOR(!=, not_equal)
PLICA_OPERATOR(<, less)
PLICA_OPERATOR(<=, less_equal)
PLICA_OPERATOR(>, greater)
PLICA_OPERATOR(>=, greater_equal)
// clang-format on
#undef PLICA_OPERATORS
#undef PLICA_OPERATOR

inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

}  // namespace plica
