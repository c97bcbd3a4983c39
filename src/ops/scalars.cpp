#include "ops/scalars.h"

#include "base/fail.h"
#include "graph/source.h"

namespace plica {

bool fits(const Scalar& integer, DType dtype) {
  try {
    integer.to(dtype);
    return true;
  } catch (const OverflowError&) {
    return false;
  }
}

Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device) {
  auto source = Source::holding(Backend::of(device), converted(operation, value, dtype));
  return Internals::tensor({std::move(source), Layout(Shape{}), dtype}, true);
}

}  // namespace plica
