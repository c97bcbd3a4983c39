// Python's buffer protocol, in both directions.
#pragma once

#include "imports.h"

namespace plica::python {

// None if the object has no buffer of numbers.
std::optional<Imported> import_buffer(nb::handle object);

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

}  // namespace plica::python
