// The weights by which one axis is resized.
#pragma once

#include <plica/resize.h>

#include <vector>

#include "graph/source.h"

namespace plica {

struct Resampling {
  // The most elements that make one of the result.
  Index width() const;
  bool has_negative_weights() const;

  // The two operands that `ResizePrimitive` takes, with weights of that type.
  void append_tables(Backend& backend, DType type, std::vector<Operand>& operands) const;

  Index from;
  Index to;
  ResizeMethod method;
  bool antialias;
};

}  // namespace plica
