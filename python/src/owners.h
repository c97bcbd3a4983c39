#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "gil.h"

namespace plica::python {

// Holds `owner`, which may itself hold a tensor that holds an owner, and so on: a loop that passes
// memory between libraries builds such a chain. The links are destroyed without recursion.
std::shared_ptr<void> unchained(std::shared_ptr<void> owner);

// The last tensor may go on a thread that has let go of the GIL, or after Python has ended.
template <class Release>
void release_in_python(const Release& release) {
  if (Py_IsInitialized() == 0) return;
  const HeldGil held;
  release();
}

}  // namespace plica::python
