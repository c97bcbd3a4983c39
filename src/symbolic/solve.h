// Working out variables from sizes. Errors name no operation: callers put theirs in front.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbolic/state.h"

namespace plica::symbolic {

// `expression == value`. The variables of `value` are never solved for, whatever their names.
struct Equation {
  Dim expression;
  Dim value;
  std::string fact;  // For errors: "axis 1 has size 225".
};

// That `stated` is `shape`. Throws if the ranks differ.
std::vector<Equation> equations_for(const Dims& stated, const Dims& shape);
// That each splice keeps the number of elements, where that is not plain.
std::vector<Equation> equations_for(const Chain& chain);

// Adds to `values` each variable that is the only unknown of an equation, and linear in it, until
// none is. Throws if such a variable cannot be whole.
void solve(std::span<const Equation> equations, Values& values);

// Throws if an equation without unknowns is sure to fail.
void check_solved(std::span<const Equation> equations, const Values& values);

// Throws unless every variable of `chain` has a value.
void check_settled(const Chain& chain, std::span<const Equation> equations, const Values& values);

}  // namespace plica::symbolic
