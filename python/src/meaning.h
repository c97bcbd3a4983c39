#pragma once

#include "arguments.h"

namespace plica::python {

// Throws `TypeError` if `object`, or an item of it at any depth, is an array whose bare numbers
// would say something else than it does: one that masks some, or has a unit.
void check_bare_numbers(nb::handle object);

}  // namespace plica::python
