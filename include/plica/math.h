/// Element-wise arithmetic, under the names of the Python Array API standard.
///
/// All but tiny results are pending, and own its operands. Shapes broadcast, and types are promoted
/// as in NumPy 2. Operands are taken by value, so that a temporary is gone at once, and the
/// scheduler knows that nobody can ask for it again. A shape or a type that does not fit throws
/// `ValueError` or `TypeError` at once.
#pragma once

#include <plica/tensor.h>

#include <concepts>
#include <optional>
#include <span>
#include <utility>

#pragma GCC visibility push(default)
namespace plica {

namespace detail {
// A tensor that outlives the operand made of it, and so need not be copied.
struct Borrowed {
  const Tensor& tensor;
};
}  // namespace detail

/// An operand. A number takes the type of the tensors beside it, unless it is of a higher kind:
/// `bytes + 1` is uint8, and `floats * 0.1` float32. One that does not fit throws `OverflowError`.
class TensorOrScalar {
 public:
  TensorOrScalar(Tensor tensor) : tensor_(std::move(tensor)) {}
  TensorOrScalar(Scalar number) : number_(number) {}
  template <Element T>
  TensorOrScalar(T number) : number_(number) {}
  explicit TensorOrScalar(detail::Borrowed other) : borrowed_(&other.tensor) {}

  /// Null if it is a number.
  const Tensor* tensor() const { return tensor_ ? &*tensor_ : borrowed_; }
  const Scalar& number() const { return number_; }

 private:
  std::optional<Tensor> tensor_;
  const Tensor* borrowed_ = nullptr;
  Scalar number_ = false;
};

/// The smallest type that holds both. Throws `TypeError` for float8 and another type.
DType result_type(DType a, DType b);
/// The same for any number of types. Throws `ValueError` if there is none.
DType result_type(std::span<const DType> dtypes);
/// The same for a type and a number.
DType result_type(DType dtype, const Scalar& number);
/// Whether `result_type(from, to)` is `to`.
bool can_cast(DType from, DType to);

// Functions of one tensor. Those that are defined only for floats take integers as floats.
Tensor abs(Tensor x);
Tensor acos(Tensor x);
Tensor acosh(Tensor x);
Tensor asin(Tensor x);
Tensor asinh(Tensor x);
Tensor atan(Tensor x);
Tensor atanh(Tensor x);
Tensor bitwise_invert(Tensor x);
Tensor ceil(Tensor x);
Tensor conj(Tensor x);
Tensor cos(Tensor x);
Tensor cosh(Tensor x);
Tensor erf(Tensor x);
Tensor exp(Tensor x);
Tensor expm1(Tensor x);
Tensor floor(Tensor x);
Tensor imag(Tensor x);
Tensor isfinite(Tensor x);
Tensor isinf(Tensor x);
Tensor isnan(Tensor x);
Tensor log(Tensor x);
Tensor log10(Tensor x);
Tensor log1p(Tensor x);
Tensor log2(Tensor x);
Tensor logical_not(Tensor x);
Tensor negative(Tensor x);
Tensor positive(Tensor x);
Tensor real(Tensor x);
Tensor reciprocal(Tensor x);
Tensor round(Tensor x);
Tensor sign(Tensor x);
Tensor signbit(Tensor x);
Tensor sin(Tensor x);
Tensor sinh(Tensor x);
Tensor sqrt(Tensor x);
Tensor square(Tensor x);
Tensor tan(Tensor x);
Tensor tanh(Tensor x);
Tensor trunc(Tensor x);

// Functions of two. Integers wrap, and dividing one by 0 gives 0.
Tensor add(TensorOrScalar x1, TensorOrScalar x2);
Tensor atan2(TensorOrScalar x1, TensorOrScalar x2);
Tensor bitwise_and(TensorOrScalar x1, TensorOrScalar x2);
Tensor bitwise_left_shift(TensorOrScalar x1, TensorOrScalar x2);
Tensor bitwise_or(TensorOrScalar x1, TensorOrScalar x2);
Tensor bitwise_right_shift(TensorOrScalar x1, TensorOrScalar x2);
Tensor bitwise_xor(TensorOrScalar x1, TensorOrScalar x2);
Tensor copysign(TensorOrScalar x1, TensorOrScalar x2);
Tensor divide(TensorOrScalar x1, TensorOrScalar x2);
Tensor equal(TensorOrScalar x1, TensorOrScalar x2);
Tensor floor_divide(TensorOrScalar x1, TensorOrScalar x2);
Tensor greater(TensorOrScalar x1, TensorOrScalar x2);
Tensor greater_equal(TensorOrScalar x1, TensorOrScalar x2);
Tensor hypot(TensorOrScalar x1, TensorOrScalar x2);
Tensor less(TensorOrScalar x1, TensorOrScalar x2);
Tensor less_equal(TensorOrScalar x1, TensorOrScalar x2);
Tensor logaddexp(TensorOrScalar x1, TensorOrScalar x2);
Tensor logical_and(TensorOrScalar x1, TensorOrScalar x2);
Tensor logical_or(TensorOrScalar x1, TensorOrScalar x2);
Tensor logical_xor(TensorOrScalar x1, TensorOrScalar x2);
Tensor maximum(TensorOrScalar x1, TensorOrScalar x2);
Tensor minimum(TensorOrScalar x1, TensorOrScalar x2);
Tensor multiply(TensorOrScalar x1, TensorOrScalar x2);
Tensor nextafter(TensorOrScalar x1, TensorOrScalar x2);
Tensor not_equal(TensorOrScalar x1, TensorOrScalar x2);
Tensor pow(TensorOrScalar x1, TensorOrScalar x2);
Tensor remainder(TensorOrScalar x1, TensorOrScalar x2);
Tensor subtract(TensorOrScalar x1, TensorOrScalar x2);

/// `x1` where `condition` is true or not 0, and else `x2`.
Tensor where(TensorOrScalar condition, TensorOrScalar x1, TensorOrScalar x2);
/// `x` within the bounds that are given. NaN stays.
Tensor clip(const Tensor& x, const std::optional<TensorOrScalar>& min,
            const std::optional<TensorOrScalar>& max = std::nullopt);

/// The nearest number with so many digits after the point, or zeros before it.
Tensor round(const Tensor& x, Index decimals);
/// `1 / (1 + exp(-x))`.
Tensor sigmoid(const Tensor& x);
/// `exp(x)` over its sum along the axes, without overflow.
Tensor softmax(const Tensor& x, const AxesOrAll& axes = -1);
/// Whether `a` is within `atol + rtol * abs(b)` of `b`, for each element or for all.
Tensor isclose(const TensorOrScalar& a, const TensorOrScalar& b, double rtol = 1e-5,
               double atol = 1e-8, bool equal_nan = false);
bool allclose(const TensorOrScalar& a, const TensorOrScalar& b, double rtol = 1e-5,
              double atol = 1e-8, bool equal_nan = false);

namespace detail {
template <class A, class B>
concept Operands = (std::same_as<A, Tensor> && std::convertible_to<B, TensorOrScalar>) ||
                   (std::same_as<B, Tensor> && std::convertible_to<A, TensorOrScalar>);

using Binary = Tensor (*)(TensorOrScalar, TensorOrScalar);
// Throws unless an operator such as `+=` may write `result` to `target`.
void check_update(const char* operation, const Tensor& target, const Tensor& result);
void update(const char* operation, Binary function, const Tensor& target,
            const TensorOrScalar& other);
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define PLICA_OPERATOR(sign, function)                                        \
  template <class A, class B>                                                 \
    requires detail::Operands<std::remove_cvref_t<A>, std::remove_cvref_t<B>> \
  Tensor operator sign(A&& a, B&& b) {                                        \
    return function(std::forward<A>(a), std::forward<B>(b));                  \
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

inline Tensor operator+(Tensor x) { return positive(std::move(x)); }
inline Tensor operator-(Tensor x) { return negative(std::move(x)); }
inline Tensor operator~(Tensor x) { return bitwise_invert(std::move(x)); }
inline Tensor operator!(Tensor x) { return logical_not(std::move(x)); }

}  // namespace plica
#pragma GCC visibility pop
