// Working out variables from sizes. Errors name no operation: callers put theirs in front.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbolic/state.h"

namespace plica::symbolic {

// `expression == value`, solved for a variable of `expression`.
struct Equation {
  Dim expression;
  Dim value;
  std::string subject;  // For errors, before the value: "axis 1 has size".
  // Whether `value` is over the same variables. If not, its own are left alone, whatever their
  // names.
  bool is_internal = false;
};

// That `stated` is `shape`. Throws if the ranks differ.
std::vector<Equation> equations_for(const Dims& stated, const Dims& shape);
// Adds that each splice of `chain` keeps the number of elements, where that is not plain.
std::vector<Equation> with_reshapes(std::vector<Equation> equations, const Chain& chain);

// Adds to `values` each variable that is the only unknown of an equation, and linear in it, until
// none is. Throws if such a variable cannot be whole.
void solve(std::span<const Equation> equations, Values& values);

// Throws if an equation without unknowns is sure to fail.
void check_solved(std::span<const Equation> equations, const Values& values);

// Throws unless every variable of `chain` has a value.
void check_settled(const Chain& chain, std::span<const Equation> equations, const Values& values);

}  // namespace plica::symbolic
