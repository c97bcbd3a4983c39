#pragma once

#include <nanobind/nanobind.h>
#include <plica/tensor.h>

#include <optional>

namespace plica::python {

// Whether the object is a NumPy array, and not of a subclass.
bool is_exactly_ndarray(nanobind::handle object);

// Shares an ordinary array's memory, in a third of the time that its buffer takes. None for an
// array that needs more care.
std::optional<Tensor> share_ordinary_ndarray(nanobind::handle array);

}  // namespace plica::python
