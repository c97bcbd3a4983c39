// Python's buffer protocol: its formats, and the way in.
#pragma once

#include "imports.h"

namespace plica::python {

// None if the object has no buffer of numbers.
std::optional<Imported> import_buffer(nb::handle object);

// Requires a type that NumPy has.
const char* buffer_format(DType dtype);

}  // namespace plica::python
