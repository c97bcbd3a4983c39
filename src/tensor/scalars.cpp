#include "tensor/scalars.h"

#include <cstring>

#include "base/fail.h"
#include "tensor/evaluate.h"

namespace plica {

Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device) {
  Operand cell = allocate(operation, Backend::of(Device()), {}, dtype);
  try {
    std::memcpy(cell.source->memory.host(), value.to(dtype).data(), itemsize(dtype));
  } catch (const OverflowError& error) {
    fail<OverflowError>("{}: {}", operation, error.what());
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", operation, error.what());
  }
  return Internals::tensor(std::move(cell)).to(device);
}

}  // namespace plica
