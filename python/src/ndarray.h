#pragma once

#include <nanobind/nanobind.h>
#include <plica/tensor.h>

#include <optional>

namespace plica::python {

// Whether the object is a NumPy array, and not of a subclass.
bool is_exactly_ndarray(nanobind::handle object);

bool is_numpy_scalar(nanobind::handle object);

// What an array has its memory from, or null. Requires `is_exactly_ndarray`.
nanobind::handle base_of(nanobind::handle array);

// Whether one reference is all that leads to the memory of `object`: it is an array, a bytearray or
// bytes, and it and each of its bases is held just once. It needs no GIL.
bool is_held_once(nanobind::handle object);

// For `set_sole_holder_test`: whether nobody but its one holder can write this Python object.
bool is_out_of_reach(const void* object);

// Shares an ordinary array's memory, in a third of the time that its buffer takes. None for an
// array that needs more care.
std::optional<Tensor> share_ordinary_ndarray(nanobind::handle array);

}  // namespace plica::python
