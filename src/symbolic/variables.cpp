#include "symbolic/variables.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "symbolic/arithmetic.h"
#include "symbolic/polynomial.h"

namespace plica {
namespace symbolic {
namespace {

std::string describe_bounds(Interval bounds) {
  if (bounds.upper == Dim::kUnbounded) return fmt::format("{} or more", bounds.lower);
  if (bounds.lower == -Dim::kUnbounded) return fmt::format("{} or less", bounds.upper);
  return fmt::format("{} to {}", bounds.lower, bounds.upper);
}

Dim replaced_variable(const Monomial::value_type& atom, const Values& values) {
  const auto found = values.find(atom->name);
  if (found == values.end()) return dim_of({{1, {atom}}});
  const Dim& value = found->second;
  if (value < atom->bounds.lower || value > atom->bounds.upper) {
    fail("{}={} is out of bounds; use {}", atom->name, value, describe_bounds(atom->bounds));
  }
  return value;
}

Dim replaced_atom(const Monomial::value_type& atom, const Values& values) {
  if (atom->kind == Atom::Kind::kVariable) return replaced_variable(atom, values);
  const Dim left = replaced(atom->left, values);
  const Dim right = replaced(atom->right, values);
  if (atom->kind == Atom::Kind::kMin) return min(left, right);
  if (atom->kind == Atom::Kind::kMax) return max(left, right);
  if (right <= 0) {
    fail("the divisor {} is {} for {}, but must be positive", atom->right, right,
         describe_values({atom->right}, values));
  }
  return atom->kind == Atom::Kind::kFloorDiv ? floor_div(left, right) : left % right;
}

Dim replaced_terms(const Polynomial& terms, const Values& values) {
  Dim total = 0;
  for (const Term& term : terms) {
    Dim part = term.coefficient;
    for (const auto& atom : term.factors) part *= replaced_atom(atom, values);
    total += part;
  }
  return total;
}

}  // namespace

void collect_variables(const Dim& dim, Dims& variables) {
  if (dim.value()) return;
  const auto form = Fraction::of(dim);
  for (const Polynomial* terms : {&form->numerator, &form->denominator}) {
    for (const Term& term : *terms) {
      for (const auto& atom : term.factors) {
        collect_variables(atom->left, variables);
        collect_variables(atom->right, variables);
        if (atom->kind != Atom::Kind::kVariable) continue;
        Dim variable = dim_of({{1, {atom}}});
        if (std::ranges::count(variables, variable) == 0) variables.push_back(std::move(variable));
      }
    }
  }
}

Names names_in(const Dims& dims) {
  Dims variables;
  for (const Dim& dim : dims) collect_variables(dim, variables);
  Names names;
  for (const Dim& variable : variables) names.insert(to_string(variable));
  return names;
}

Values values_of(const Sizes& sizes) {
  Values values;
  for (const auto& [name, value] : sizes) {
    const Dim& kept = values.try_emplace(name, value).first->second;
    if (kept != value) fail("{0}={2} is given, but {0} is {1} already", name, kept, value);
  }
  return values;
}

Dim replaced(const Dim& dim, const Values& values) {
  if (dim.value() || values.empty()) return dim;
  const auto form = Fraction::of(dim);
  Dim above = replaced_terms(form->numerator, values);
  if (form->is_polynomial()) return above;
  const Dim below = replaced_terms(form->denominator, values);
  if (below == 0) fail("{} divides by 0 for {}", dim, describe_values({dim}, values));
  std::optional<Dim> quotient = try_divide(above, below);
  if (!quotient) {
    fail("{} is not whole for {}: {} does not divide {}", dim, describe_values({dim}, values),
         below, above);
  }
  return std::move(*quotient);
}

Dims replaced(Dims dims, const Values& values) {
  for (Dim& dim : dims) dim = replaced(dim, values);
  return dims;
}

std::string describe_values(const Dims& dims, const Values& values) {
  Names names = names_in(dims);
  std::erase_if(names, [&](const std::string& name) { return !values.contains(name); });
  return joined(names, ", ", [&](const std::string& name) {
    return fmt::format("{}={}", name, values.at(name));
  });
}

std::optional<Linear> as_linear(const Dim& dim, const std::string& name) {
  const auto form = Fraction::of(dim);
  Linear linear{0, 0, dim_of(form->denominator)};
  for (Term term : form->numerator) {
    const std::size_t power = std::erase_if(term.factors, [&](const auto& atom) {
      return atom->kind == Atom::Kind::kVariable && atom->name == name;
    });
    if (power > 1) return std::nullopt;
    (power == 1 ? linear.slope : linear.rest) += dim_of({std::move(term)});
  }
  if (names_in({linear.slope, linear.rest, linear.denominator}).contains(name)) return std::nullopt;
  return linear;
}

}  // namespace symbolic

std::vector<std::string> Dim::variables() const {
  const symbolic::Names names = symbolic::names_in({*this});
  return {names.begin(), names.end()};
}

Dim Dim::substitute(const Sizes& sizes) const {
  return in_context([] { return "substitute"; },
                    [&] { return symbolic::replaced(*this, symbolic::values_of(sizes)); });
}

Index Dim::bind(const Sizes& sizes) const {
  const Dim result = in_context(
      [] { return "bind"; }, [&] { return symbolic::replaced(*this, symbolic::values_of(sizes)); });
  const std::optional<Index> constant = result.value();
  if (!constant) fail("bind: {} needs a value for {}", *this, result.variables().front());
  return *constant;
}

}  // namespace plica
