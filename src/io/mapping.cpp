#include "io/mapping.h"

#include "tensor/builders.h"

namespace plica::io {

Tensor MappedFile::bytes(Range range, bool mapped) const {
  const Tensor opened = opened_bytes(file_, range);
  return mapped ? opened : opened.copy();
}

}  // namespace plica::io
