// Element types as Python and NumPy see them.
#pragma once

#include "arguments.h"

namespace plica::python {

using detail::is_numpy_type;

struct DTypeObject {
  DType dtype;
};

// The module's one object for `dtype`.
nb::typed<nb::object, DTypeObject> to_python(DType dtype);

// The unsigned integer that is as large as a small float.
DType bits_of(DType dtype);

// Imports ml_dtypes if the type needs it.
nb::object numpy_dtype(DType dtype);

nb::module_ numpy();

}  // namespace plica::python
