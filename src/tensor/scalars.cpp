#include "tensor/scalars.h"

#include <array>
#include <cstring>

#include "base/fail.h"
#include "tensor/evaluate.h"

namespace plica {

Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device) {
  const auto cell = std::make_shared<std::array<std::byte, plan::kConstantBytes>>();
  try {
    std::memcpy(cell->data(), value.to(dtype).data(), itemsize(dtype));
  } catch (const OverflowError& error) {
    fail<OverflowError>("{}: {}", operation, error.what());
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", operation, error.what());
  }
  auto source = std::make_shared<Source>(Backend::of(device), Buffer{cell->data(), 0, cell});
  source->constant = true;
  return Internals::tensor({std::move(source), Layout(Shape{}), dtype}, true);
}

}  // namespace plica
