// `random.shuffle` and NumPy's shuffles take `len(x)` and then run `x[i], x[j] = x[j], x[i]`. Rows
// are views, so the first write would destroy what the second is to write. These calls follow the
// requests of such a routine, and keep that row. Other code, and every view, is left as it is.
#pragma once

#include "arguments.h"

namespace plica::python::shuffles {

void note_length(const Tensor& tensor);
void note_read(const Tensor& tensor, nb::handle key, nb::handle row);

// What `tensor[key] = values` is to write.
nb::object to_write(const Tensor& tensor, nb::handle key, nb::handle values);

}  // namespace plica::python::shuffles
