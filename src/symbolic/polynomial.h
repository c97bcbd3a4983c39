// The normal form of a `Dim`: a quotient of two polynomials with integer coefficients. Their
// unknowns are atoms: variables, and the operations that no polynomial can express.
#pragma once

#include <plica/dim.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace plica::symbolic {

// Both ends are included, and `Dim::kUnbounded` stands for infinity.
struct Interval {
  Index lower = 0;
  Index upper = 0;

  friend auto operator<=>(const Interval&, const Interval&) = default;
};

struct Atom {
  enum class Kind : std::uint8_t { kVariable, kFloorDiv, kRemainder, kMin, kMax };

  Kind kind;
  Interval bounds;
  std::string name = {};  // Of a variable. The others have two operands.
  Dim left = {};
  Dim right = {};
};

// A product of atoms, sorted, with a power written out.
using Monomial = std::vector<std::shared_ptr<const Atom>>;

struct Term {
  Index coefficient;
  Monomial factors;
};

// Terms that are not zero, from the highest degree down, in an order that multiplication keeps.
using Polynomial = std::vector<Term>;

Polynomial constant(Index value);
Polynomial sum(const Polynomial& a, const Polynomial& b);
Polynomial negated(Polynomial a);
Polynomial multiplied(const Polynomial& a, const Polynomial& b);
std::strong_ordering compare(const Polynomial& a, const Polynomial& b);

// The dividend is `quotient * divisor + rest`, and the divisor's first term divides no term of
// `rest`.
struct Division {
  Polynomial quotient;
  Polynomial rest;
};
Division divided(Polynomial dividend, const Polynomial& divisor);

// The largest term that divides every term of a polynomial that is not zero. It has the sign of
// the first.
Term common_factor(const Polynomial& a);

}  // namespace plica::symbolic

namespace plica::detail {

struct Fraction {
  static std::shared_ptr<const Fraction> of(const Dim& dim);
  // Cancels the common factors that it finds. None if that leaves a constant that is not whole.
  static std::optional<Dim> reduced(symbolic::Polynomial numerator,
                                    symbolic::Polynomial denominator = symbolic::constant(1));
  static Dim from(symbolic::Atom atom);

  bool is_polynomial() const { return symbolic::compare(denominator, symbolic::constant(1)) == 0; }

  symbolic::Polynomial numerator;
  symbolic::Polynomial denominator;
  std::size_t symbols = 1;
  int depth = 0;
};

}  // namespace plica::detail

namespace plica::symbolic {

using detail::Fraction;

inline Dim dim_of(Polynomial terms) { return Fraction::reduced(std::move(terms)).value_or(0); }

}  // namespace plica::symbolic
