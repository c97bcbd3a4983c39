#include "support/checks.h"

namespace plica::testing {

Cells cells_of(const Layout& layout) {
  return Oracle{layout.shape(),
                [&](const Indices& index) { return layout.position(index).value_or(kPadding); }}
      .cells();
}

Tensor counting(const Shape& shape, DType dtype) {
  return asarray(Oracle::numbered(shape).cells()).astype(dtype).copy().reshape(shape);
}

}  // namespace plica::testing
