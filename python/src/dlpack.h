#pragma once

#include "imports.h"

namespace plica::python {

// Takes an object with `__dlpack__`, or a capsule.
Imported import_dlpack(nb::handle object);

}  // namespace plica::python
