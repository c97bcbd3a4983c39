#include "symbolic/bounds.h"

#include <plica/error.h>

#include <algorithm>

#include "base/checked.h"

namespace plica {
namespace symbolic {
namespace {

constexpr Index kInfinity = Dim::kUnbounded;
// Counting a variable from its lower bound doubles a term, so this caps the work of a proof.
constexpr std::size_t kMostShiftedTerms = 1024;

Index saturated_product(Index a, Index b) {
  const Index limit = (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  return std::max(try_add_product(0, a, b).value_or(limit), -kInfinity);
}

// `absorbing` is the infinity that makes the sum infinite whatever the other side.
Index saturated_sum(Index a, Index b, Index absorbing) {
  if (a == absorbing || b == absorbing) return absorbing;
  return std::max(try_add_product(a, b, 1).value_or(a < 0 ? -kInfinity : kInfinity), -kInfinity);
}

Interval operator+(Interval a, Interval b) {
  return {saturated_sum(a.lower, b.lower, -kInfinity), saturated_sum(a.upper, b.upper, kInfinity)};
}

Interval operator*(Interval a, Interval b) {
  const auto [lower, upper] =
      std::minmax({saturated_product(a.lower, b.lower), saturated_product(a.lower, b.upper),
                   saturated_product(a.upper, b.lower), saturated_product(a.upper, b.upper)});
  return {lower, upper};
}

template <class BoundsOfAtom>
Interval evaluate(const Polynomial& terms, const BoundsOfAtom& bounds_of_atom) {
  Interval total;
  for (const Term& term : terms) {
    Interval part{term.coefficient, term.coefficient};
    for (const auto& atom : term.factors) part = part * bounds_of_atom(*atom);
    total = total + part;
  }
  return total;
}

Interval bounds_of(const Polynomial& terms) {
  return evaluate(terms, [](const Atom& atom) { return atom.bounds; });
}

Index origin_of(const Atom& atom) {
  return atom.bounds.lower == -kInfinity ? 0 : atom.bounds.lower;
}

// The same polynomial with each atom counted from its lower bound. That shows `n*m - n` not to be
// negative for `m >= 1`, which the bounds of its two terms cannot.
std::optional<Polynomial> shifted(const Polynomial& terms) {
  Polynomial total;
  std::size_t made = 0;
  for (const Term& term : terms) {
    Polynomial part = constant(term.coefficient);
    for (const auto& atom : term.factors) {
      part = multiplied(part, sum({{1, {atom}}}, constant(origin_of(*atom))));
      if (made + part.size() > kMostShiftedTerms) return std::nullopt;
    }
    made += part.size();
    total = sum(total, part);
  }
  return total;
}

bool is_at_least(const Polynomial& terms, Index least) {
  if (bounds_of(terms).lower >= least) return true;
  const auto origin = [](const Atom& atom) { return Interval{origin_of(atom), origin_of(atom)}; };
  if (evaluate(terms, origin).lower < least) return false;
  const std::optional<Polynomial> counted = shifted(terms);
  const auto from_origin = [&](const Atom& atom) {
    return atom.bounds + origin(atom) * Interval{-1, -1};
  };
  return counted && evaluate(*counted, from_origin).lower >= least;
}

// Whether `b - a >= gap`, for a gap of 0 or 1. A denominator is never 0 where its quotient has a
// value, and a whole number that exceeds another does so by 1.
bool exceeds(const Dim& b, const Dim& a, Index gap) {
  const auto x = Fraction::of(a);
  const auto y = Fraction::of(b);
  if (!is_at_least(x->denominator, 0) || !is_at_least(y->denominator, 0)) return false;
  try {
    const Polynomial difference = sum(multiplied(y->numerator, x->denominator),
                                      negated(multiplied(x->numerator, y->denominator)));
    if (is_at_least(difference, gap)) return true;
    return gap == 0 && !(x->is_polynomial() && y->is_polynomial()) &&
           is_at_least(sum(difference, multiplied(x->denominator, y->denominator)), 1);
  } catch (const Error&) {
    return false;  // The proof itself is too large, or overflows.
  }
}

}  // namespace

Interval bounds_of(const Dim& dim) {
  if (const std::optional<Index> value = dim.value()) {
    return {std::max(*value, -kInfinity), std::max(*value, -kInfinity)};
  }
  const auto form = Fraction::of(dim);
  const Interval above = bounds_of(form->numerator);
  const Interval below = bounds_of(form->denominator);
  if (below.lower < 0) return {-kInfinity, kInfinity};
  // An exact quotient is also its own ceiling.
  const Interval mirrored = bounds_of(Atom::Kind::kFloorDiv, above * Interval{-1, -1}, below);
  return {-mirrored.upper, bounds_of(Atom::Kind::kFloorDiv, above, below).upper};
}

Interval bounds_of(Atom::Kind kind, Interval left, Interval right) {
  if (kind == Atom::Kind::kMin) {
    return {std::min(left.lower, right.lower), std::min(left.upper, right.upper)};
  }
  if (kind == Atom::Kind::kMax) {
    return {std::max(left.lower, right.lower), std::max(left.upper, right.upper)};
  }
  const Index least = std::max<Index>(right.lower, 1);
  const Index most = std::max(right.upper, least);
  if (kind == Atom::Kind::kRemainder) {
    const Index below_divisor = most == kInfinity ? kInfinity : most - 1;
    return {0, left.lower >= 0 ? std::min(left.upper, below_divisor) : below_divisor};
  }
  return {
      left.lower == -kInfinity ? -kInfinity : floor_div(left.lower, left.lower < 0 ? least : most),
      left.upper == kInfinity ? kInfinity : floor_div(left.upper, left.upper < 0 ? most : least)};
}

}  // namespace symbolic

Index Dim::lower_bound() const { return symbolic::bounds_of(*this).lower; }
Index Dim::upper_bound() const { return symbolic::bounds_of(*this).upper; }

bool operator<(const Dim& a, const Dim& b) {
  return a.value() && b.value() ? a.value() < b.value() : symbolic::exceeds(b, a, 1);
}

bool operator<=(const Dim& a, const Dim& b) {
  return a.value() && b.value() ? a.value() <= b.value() : symbolic::exceeds(b, a, 0);
}

}  // namespace plica
