// What still holds of an opened array, once views and pending work lie over it.
#pragma once

#include <plica/archive.h>

#include <memory>
#include <optional>

#include "io/chunked/stored_array.h"

namespace plica::io {

struct Trace {
  // An axis keeps its name through all that neither splits nor merges it. Attributes stay through
  // casts and all that only moves elements.
  Details details;
  // The first such array under the tensor, or null.
  std::shared_ptr<const StoredArray> source;
  // The axis of `source` that each axis is, if no element has moved but by that permutation.
  std::optional<Axes> order;
};

Trace trace_of(const Tensor& tensor);

}  // namespace plica::io
