#pragma once

#include <plica/tensor.h>

namespace plica {

// Whether a write to `tensor` would first have to detach pending work or wait for an evaluation,
// which can take long.
bool has_pending_readers(const Tensor& tensor);

}  // namespace plica
