// Any Python object as a tensor.
#pragma once

#include "arguments.h"

namespace plica::python {

struct Imported {
  Tensor tensor;
  // Why the memory is not the object's, or null if it is.
  const char* not_shared = nullptr;
};

// Lists and scalars must fit the type `hint`, if there is one. Data that must be converted is
// pending. Unless `may_copy`, the object is asked to make no copy of its own.
Imported import_tensor(nb::handle object, std::optional<DType> hint = std::nullopt,
                       bool may_copy = true);

// The same for an operand of work on `device`. A list or a scalar has no device of its own, and
// goes there.
Tensor import_beside(Device device, nb::handle object, std::optional<DType> hint = std::nullopt);

}  // namespace plica::python
