#pragma once

#include "imports.h"

namespace plica::python {

struct DLPackRequest {
  bool may_copy = true;
  bool on_cpu = false;  // The producer moves the values there if it can.
};

// Takes an object with `__dlpack__`, or a capsule.
Imported import_dlpack(nb::handle object, DLPackRequest request);

}  // namespace plica::python
