// What the bounds of the variables prove.
#pragma once

#include "symbolic/polynomial.h"

namespace plica::symbolic {

Interval bounds_of(const Dim& dim);

// The bounds of an operation on two operands.
Interval bounds_of(Atom::Kind kind, Interval left, Interval right);

}  // namespace plica::symbolic
