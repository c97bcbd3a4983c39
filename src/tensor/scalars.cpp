#include "tensor/scalars.h"

#include <array>
#include <cstring>

#include "base/fail.h"
#include "tensor/evaluate.h"

namespace plica {

Scalar converted(const char* operation, const Scalar& value, DType dtype) {
  try {
    return value.to(dtype);
  } catch (const OverflowError& error) {
    fail<OverflowError>("{}: {}", operation, error.what());
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", operation, error.what());
  }
}

bool fits(const Scalar& integer, DType dtype) {
  try {
    integer.to(dtype);
    return true;
  } catch (const OverflowError&) {
    return false;
  }
}

Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device) {
  const auto cell = std::make_shared<std::array<std::byte, plan::kConstantBytes>>();
  std::memcpy(cell->data(), converted(operation, value, dtype).data(), itemsize(dtype));
  auto source = std::make_shared<Source>(Backend::of(device), Buffer{cell->data(), 0, cell});
  source->constant = true;
  return Internals::tensor({std::move(source), Layout(Shape{}), dtype}, true);
}

}  // namespace plica
