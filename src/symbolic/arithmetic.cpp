// The operations on `Dim`s.
#include "symbolic/arithmetic.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/bounds.h"

namespace plica {
namespace {

using namespace symbolic;

constexpr std::size_t kLongestName = 256;

// The two values, if both are constants.
std::optional<std::pair<Index, Index>> constants(const Dim& a, const Dim& b) {
  const std::optional<Index> first = a.value();
  const std::optional<Index> second = b.value();
  return first && second ? std::optional(std::pair(*first, *second)) : std::nullopt;
}

Dim whole(std::optional<Dim> result, const Dim& a, char sign, const Dim& b) {
  if (!result) fail("Dim: ({}) {} ({}) is not a whole number", a, sign, b);
  return std::move(*result);
}

// (a/b) * (c/d). Cancelling across first finds factors that the expanded products would hide.
std::optional<Dim> times(Polynomial a, Polynomial b, Polynomial c, Polynomial d) {
  for (const auto& [above, below] : {std::pair(&a, &d), std::pair(&c, &b)}) {
    if (below->size() < 2) continue;
    const auto form = Fraction::of(Fraction::reduced(*above, *below).value_or(0));
    if (form->numerator.empty()) continue;
    *above = form->numerator;
    *below = form->denominator;
  }
  return Fraction::reduced(multiplied(a, c), multiplied(b, d));
}

Dim operation(Atom::Kind kind, const Dim& left, const Dim& right) {
  return Fraction::from(
      {kind, bounds_of(kind, bounds_of(left), bounds_of(right)), "", left, right});
}

// Either order of the operands gives the same atom.
Dim symmetric_operation(Atom::Kind kind, const Dim& a, const Dim& b) {
  const bool in_order = compare(Fraction::of(a)->numerator, Fraction::of(b)->numerator) <= 0;
  return in_order ? operation(kind, a, b) : operation(kind, b, a);
}

// `a` as `multiple * divisor + rest`, with as much as can be seen in the multiple.
struct Multiple {
  Dim multiple;
  Dim rest;
};

Multiple take_multiple(const Dim& a, const Dim& divisor) {
  if (divisor <= 0) fail("Dim: cannot divide {} by {}; use a positive divisor", a, divisor);
  if (const auto both = constants(a, divisor)) {
    return {floor_div(both->first, both->second), floor_mod(both->first, both->second)};
  }
  if (divisor == 1) return {a, 0};
  const auto above = Fraction::of(a);
  const auto below = Fraction::of(divisor);
  if (!above->is_polynomial() || !below->is_polynomial()) {
    const std::optional<Dim> exact = try_divide(a, divisor);
    return exact && Fraction::of(*exact)->is_polynomial() ? Multiple{*exact, 0} : Multiple{0, a};
  }
  Division division = divided(above->numerator, below->numerator);
  Index more = 0;
  if (const std::optional<Index> value = divisor.value();
      value && !division.rest.empty() && division.rest.back().factors.empty()) {
    more = floor_div(division.rest.back().coefficient, *value);
  }
  return {dim_of(std::move(division.quotient)) + more,
          dim_of(std::move(division.rest)) - more * divisor};
}

bool is_remainder(const Dim& rest, const Dim& divisor) {
  return rest == 0 || (rest >= 0 && rest < divisor);
}

}  // namespace

bool is_name_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_';
}

bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_name_character) &&
         (text[0] < '0' || text[0] > '9');
}

Dim::Dim(std::string_view name, Index min, Index max) {
  if (name.size() > kLongestName) {
    fail("Dim: a name of {} bytes is longer than the limit of {}", name.size(), kLongestName);
  }
  if (!is_name(name)) {
    fail("Dim: {} is no name; use letters, digits and underscores, and no digit first",
         in_quotes(name));
  }
  if (min > max)
    fail("Dim: {} has min={} and max={}; give a min that is no larger", name, min, max);
  const Interval bounds{std::max(min, -kUnbounded), std::max(max, -kUnbounded)};
  *this = Fraction::from({Atom::Kind::kVariable, bounds, std::string(name)});
}

Dim& Dim::operator+=(const Dim& other) { return *this = *this + other; }
Dim& Dim::operator-=(const Dim& other) { return *this = *this - other; }
Dim& Dim::operator*=(const Dim& other) { return *this = *this * other; }
Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator+(const Dim& a, const Dim& b) {
  if (const auto both = constants(a, b)) return checked_add("Dim", both->first, both->second);
  if (a == 0 || b == 0) return a == 0 ? b : a;
  const auto x = Fraction::of(a);
  const auto y = Fraction::of(b);
  if (compare(x->denominator, y->denominator) == 0) {
    return whole(Fraction::reduced(sum(x->numerator, y->numerator), x->denominator), a, '+', b);
  }
  return whole(Fraction::reduced(sum(multiplied(x->numerator, y->denominator),
                                     multiplied(y->numerator, x->denominator)),
                                 multiplied(x->denominator, y->denominator)),
               a, '+', b);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (const auto both = constants(a, b)) return checked_mul("Dim", both->first, both->second);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  const auto x = Fraction::of(a);
  const auto y = Fraction::of(b);
  return whole(times(x->numerator, x->denominator, y->numerator, y->denominator), a, '*', b);
}

std::optional<Dim> try_divide(const Dim& a, const Dim& divisor) {
  if (divisor == 0) fail("Dim: cannot divide {} by 0", a);
  const auto x = Fraction::of(a);
  const auto y = Fraction::of(divisor);
  return times(x->numerator, x->denominator, y->denominator, y->numerator);
}

Dim operator/(const Dim& a, const Dim& b) { return whole(try_divide(a, b), a, '/', b); }

Dim floor_div(const Dim& a, const Dim& divisor) {
  const auto [multiple, rest] = take_multiple(a, divisor);
  if (is_remainder(rest, divisor)) return multiple;
  // Cancelling must leave both whole and the divisor positive, as a constant of polynomials does.
  const auto above = Fraction::of(rest);
  const auto below = Fraction::of(divisor);
  const Index factor = above->is_polynomial() && below->is_polynomial()
                           ? std::gcd(common_factor(above->numerator).coefficient,
                                      common_factor(below->numerator).coefficient)
                           : 1;
  return multiple + operation(Atom::Kind::kFloorDiv, rest / factor, divisor / factor);
}

Dim operator%(const Dim& a, const Dim& divisor) {
  Dim rest = take_multiple(a, divisor).rest;
  return is_remainder(rest, divisor) ? rest : operation(Atom::Kind::kRemainder, rest, divisor);
}

Dim ceil_div(const Dim& a, const Dim& divisor) {
  const auto [multiple, rest] = take_multiple(a, divisor);
  return rest == 0 ? multiple : multiple + 1 + floor_div(rest - 1, divisor);
}

Dim min(const Dim& a, const Dim& b) {
  if (a <= b) return a;
  return b <= a ? b : symmetric_operation(Atom::Kind::kMin, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (a <= b) return b;
  return b <= a ? a : symmetric_operation(Atom::Kind::kMax, a, b);
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.value() || b.value()) return a.value() == b.value();
  const auto x = Fraction::of(a);
  const auto y = Fraction::of(b);
  return x == y ||
         (compare(x->numerator, y->numerator) == 0 && compare(x->denominator, y->denominator) == 0);
}

bool differ(const Dim& a, const Dim& b) {
  if (a == b) return false;
  if (a < b || b < a) return true;
  if (a.value() || b.value()) return false;
  // Only a constant ratio makes one of the two quotients a constant, whole or not.
  const std::optional<Dim> ratio = try_divide(a, b);
  return !ratio || (ratio->value() && *ratio != 1);
}

Dim product(std::span<const Dim> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Dim(1), std::multiplies<>());
}

Dim checked_numel(const char* operation, const Dims& shape) {
  if (const std::optional<Shape> sizes = to_integers(shape))
    return checked_numel(operation, *sizes);
  check_rank(operation, shape.size());
  for (const Dim& size : shape) {
    if (size < 0) fail("{}: shape {} has the negative size {}", operation, to_string(shape), size);
  }
  return product(shape);
}

Dims to_dims(const Indices& integers) { return {integers.begin(), integers.end()}; }

std::optional<Indices> to_integers(const Dims& dims) {
  Indices integers;
  for (const Dim& dim : dims) {
    const std::optional<Index> value = dim.value();
    if (!value) return std::nullopt;
    integers.push_back(*value);
  }
  return integers;
}

}  // namespace plica
