#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/json.h"
#include "io/pytorch/records.h"

namespace plica::io {

// All that a checkpoint holds, under dotted names: {"a": [x, 5]} has the tensor "a.0", and "5" as
// the metadata "a.1".
struct Flattened {
  std::vector<std::pair<std::string, TensorRecord>> tensors;
  Metadata metadata;
};

Flattened flattened(const Pickle& pickle);

}  // namespace plica::io
