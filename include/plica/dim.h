#pragma once

#include <plica/shape.h>
#include <plica/view.h>

#include <iosfwd>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plica::detail {
struct Fraction;
}  // namespace plica::detail

#pragma GCC visibility push(default)
namespace plica {

/// The value of a named size. A list of them is written `{{"h", 14}, {"p", 16}}`.
struct NamedSize {
  std::string name;
  Index value = 0;

  friend bool operator==(const NamedSize&, const NamedSize&) = default;
};
using Sizes = std::vector<NamedSize>;

/// An integer that may not be known yet: a constant, a named variable with bounds, or an expression
/// of those. It is kept in a normal form, so `(n + 1) * m == n * m + m`. An expression of more than
/// 4,096 symbols, or nested more than 64 deep, throws `ValueError`.
class Dim {
 public:
  static constexpr Index kUnbounded = std::numeric_limits<Index>::max();

  Dim() = default;
  template <detail::Number Integer>
  Dim(Integer value) : constant_(static_cast<Index>(value)) {}
  /// A variable from `min` to `max`, both included. `name` is an identifier, and all variables of
  /// one name are bound to one value.
  explicit Dim(std::string_view name, Index min = 0, Index max = kUnbounded);

  /// The value if this is a constant, else none.
  std::optional<Index> value() const { return form_ ? std::nullopt : std::optional(constant_); }
  /// Limits on the value, which may be loose. `kUnbounded` or its negative means that there is
  /// none.
  Index lower_bound() const;
  Index upper_bound() const;
  /// The names of the variables, sorted.
  std::vector<std::string> variables() const;

  /// Replaces the variables that `sizes` names. Throws `ValueError`, naming the variable, if a
  /// value is out of bounds or a quotient is not whole.
  Dim substitute(const Sizes& sizes) const;
  /// The same, but every variable must be given.
  Index bind(const Sizes& sizes) const;

  Dim& operator+=(const Dim& other);
  Dim& operator-=(const Dim& other);
  Dim& operator*=(const Dim& other);

 private:
  friend struct detail::Fraction;

  Index constant_ = 0;
  std::shared_ptr<const detail::Fraction> form_;  // Null for a constant.
};

/// A shape, strides or an index over `Dim`s.
using Dims = std::vector<Dim>;
using DimRanges = std::vector<BasicRange<Dim>>;
using DimPaddings = std::vector<BasicPadding<Dim>>;

/// The integers as constants, such as a tensor's shape for `Transform::reshape`.
Dims to_dims(const Indices& integers);

Dim operator-(const Dim& a);
Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
/// The exact quotient. That it is whole is checked once it is a constant.
Dim operator/(const Dim& a, const Dim& b);
/// The quotient rounded down, and what it leaves. The divisor must be positive.
Dim floor_div(const Dim& a, const Dim& divisor);
Dim operator%(const Dim& a, const Dim& divisor);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

/// A comparison is true only if it holds for all values within the bounds, so `a < b` and `a >= b`
/// can both be false. `a != b` is the opposite of `a == b`: the two may differ.
bool operator==(const Dim& a, const Dim& b);
bool operator<(const Dim& a, const Dim& b);
bool operator<=(const Dim& a, const Dim& b);
inline bool operator>(const Dim& a, const Dim& b) { return b < a; }
inline bool operator>=(const Dim& a, const Dim& b) { return b <= a; }

/// The expression as Python writes it: "h*w + 2", "(n + 1)//2", "(12, n, 64)".
std::string to_string(const Dim& dim);
std::string to_string(const Dims& dims);
std::ostream& operator<<(std::ostream& stream, const Dim& dim);

/// A view over `Dim`s.
extern template class BasicView<Dim>;
using SymbolicView = BasicView<Dim>;
SymbolicView to_symbolic(const View& view);
std::string to_string(const SymbolicView& view);

}  // namespace plica
#pragma GCC visibility pop
