#include "symbolic/polynomial.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"

namespace plica::symbolic {
namespace {

// Far beyond the strides of any real layout, and low enough that every operation stays quick.
constexpr std::size_t kMostSymbols = 4096;
constexpr int kMostDepth = 64;

using AtomPointer = Monomial::value_type;

std::strong_ordering compare_dims(const Dim& a, const Dim& b) {
  const auto first = Fraction::of(a);
  const auto second = Fraction::of(b);
  const std::strong_ordering order = compare(first->numerator, second->numerator);
  return order != 0 ? order : compare(first->denominator, second->denominator);
}

std::strong_ordering compare_atoms(const AtomPointer& a, const AtomPointer& b) {
  if (a == b) return std::strong_ordering::equal;
  if (a->kind != b->kind) return a->kind <=> b->kind;
  if (a->kind == Atom::Kind::kVariable) {
    return a->name != b->name ? a->name <=> b->name : a->bounds <=> b->bounds;
  }
  const std::strong_ordering order = compare_dims(a->left, b->left);
  return order != 0 ? order : compare_dims(a->right, b->right);
}

bool atom_before(const AtomPointer& a, const AtomPointer& b) { return compare_atoms(a, b) < 0; }

std::strong_ordering compare_monomials(const Monomial& a, const Monomial& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                compare_atoms);
}

Polynomial collected(Polynomial terms) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) {
    return compare_monomials(a.factors, b.factors) < 0;
  });
  Polynomial result;
  for (Term& term : terms) {
    if (result.empty() || compare_monomials(result.back().factors, term.factors) != 0) {
      result.push_back(std::move(term));
    } else {
      result.back().coefficient = checked_add("Dim", result.back().coefficient, term.coefficient);
    }
  }
  std::erase_if(result, [](const Term& term) { return term.coefficient == 0; });
  return result;
}

std::optional<Term> term_quotient(const Term& a, const Term& b) {
  if (!std::ranges::includes(a.factors, b.factors, atom_before)) return std::nullopt;
  // The lowest integer cannot be divided by -1.
  checked_mul("Dim", a.coefficient, -1);
  if (a.coefficient % b.coefficient != 0) return std::nullopt;
  Term quotient{a.coefficient / b.coefficient, {}};
  std::ranges::set_difference(a.factors, b.factors, std::back_inserter(quotient.factors),
                              atom_before);
  return quotient;
}

std::size_t count_factors(const Polynomial& a) {
  std::size_t count = 0;
  for (const Term& term : a) count += 1 + term.factors.size();
  return count;
}

// Divides both by the rest of `b` after its common factor, if that divides `a`.
void cancel_sum(Polynomial& a, Polynomial& b) {
  if (a.size() < 2 || b.size() < 2) return;
  const Polynomial factor = {common_factor(b)};
  Division division = divided(a, divided(b, factor).quotient);
  if (!division.rest.empty()) return;
  a = std::move(division.quotient);
  b = factor;
}

void measure(const Polynomial& terms, Fraction& fraction) {
  fraction.symbols += count_factors(terms);
  for (const Term& term : terms) {
    for (const AtomPointer& atom : term.factors) {
      if (atom->kind == Atom::Kind::kVariable) continue;
      for (const auto& operand : {Fraction::of(atom->left), Fraction::of(atom->right)}) {
        fraction.symbols += operand->symbols;
        fraction.depth = std::max(fraction.depth, operand->depth + 1);
      }
    }
  }
}

void check_symbols(std::size_t count) {
  if (count > kMostSymbols) {
    fail("Dim: an expression would have more than {} symbols; give some sizes their values first",
         kMostSymbols);
  }
}

}  // namespace

Polynomial constant(Index value) { return value == 0 ? Polynomial() : Polynomial{{value, {}}}; }

Polynomial sum(const Polynomial& a, const Polynomial& b) {
  Polynomial terms = a;
  terms.insert(terms.end(), b.begin(), b.end());
  return collected(std::move(terms));
}

Polynomial negated(Polynomial a) {
  for (Term& term : a) term.coefficient = checked_mul("Dim", term.coefficient, -1);
  return a;
}

Polynomial multiplied(const Polynomial& a, const Polynomial& b) {
  check_symbols(a.size() * b.size());
  Polynomial terms;
  terms.reserve(a.size() * b.size());
  for (const Term& x : a) {
    for (const Term& y : b) {
      Term& term = terms.emplace_back(checked_mul("Dim", x.coefficient, y.coefficient), Monomial());
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), atom_before);
    }
  }
  return collected(std::move(terms));
}

std::strong_ordering compare(const Polynomial& a, const Polynomial& b) {
  return std::lexicographical_compare_three_way(
      a.begin(), a.end(), b.begin(), b.end(), [](const Term& x, const Term& y) {
        const std::strong_ordering order = compare_monomials(x.factors, y.factors);
        return order != 0 ? order : x.coefficient <=> y.coefficient;
      });
}

Division divided(Polynomial dividend, const Polynomial& divisor) {
  Division division;
  // Each round replaces a term with lower ones, so the terms before `at` stay as they are.
  for (std::size_t at = 0; at < dividend.size();) {
    const std::optional<Term> part = term_quotient(dividend[at], divisor.front());
    if (!part) {
      ++at;
    } else if (divisor.size() == 1) {
      dividend.erase(dividend.begin() + at);
    } else {
      dividend = sum(dividend, negated(multiplied({*part}, divisor)));
    }
    if (part) division.quotient.push_back(*part);
    check_symbols(dividend.size() + division.quotient.size());
  }
  division.rest = std::move(dividend);
  return division;
}

Term common_factor(const Polynomial& a) {
  Term common{0, a.front().factors};
  for (const Term& term : a) {
    common.coefficient = std::gcd(common.coefficient, checked_mul("Dim", term.coefficient, -1));
    Monomial shared;
    std::ranges::set_intersection(common.factors, term.factors, std::back_inserter(shared),
                                  atom_before);
    common.factors = std::move(shared);
  }
  if (a.front().coefficient < 0) common.coefficient = -common.coefficient;
  return common;
}

}  // namespace plica::symbolic

namespace plica::detail {

using namespace symbolic;

std::shared_ptr<const Fraction> Fraction::of(const Dim& dim) {
  if (dim.form_) return dim.form_;
  return std::make_shared<const Fraction>(Fraction{constant(dim.constant_), constant(1)});
}

std::optional<Dim> Fraction::reduced(Polynomial numerator, Polynomial denominator) {
  if (numerator.empty()) return 0;
  Fraction fraction{std::move(numerator), std::move(denominator), 0};
  Polynomial& above = fraction.numerator;
  Polynomial& below = fraction.denominator;
  if (!fraction.is_polynomial()) {
    cancel_sum(above, below);
    cancel_sum(below, above);
    const Polynomial factor = {common_factor({common_factor(below), common_factor(above)})};
    above = divided(std::move(above), factor).quotient;
    below = divided(std::move(below), factor).quotient;
  }
  if (above.front().factors.empty() && below.front().factors.empty()) {
    if (!fraction.is_polynomial()) return std::nullopt;
    return above.front().coefficient;
  }
  measure(above, fraction);
  if (!fraction.is_polynomial()) measure(below, fraction);
  check_symbols(fraction.symbols);
  if (fraction.depth > kMostDepth) {
    fail("Dim: an expression would be nested more than {} deep; give some sizes their values first",
         kMostDepth);
  }
  Dim dim;
  dim.form_ = std::make_shared<const Fraction>(std::move(fraction));
  return dim;
}

Dim Fraction::from(Atom atom) {
  if (atom.kind != Atom::Kind::kVariable && atom.bounds.lower == atom.bounds.upper &&
      std::abs(atom.bounds.lower) != Dim::kUnbounded) {
    return atom.bounds.lower;
  }
  return dim_of({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

}  // namespace plica::detail
