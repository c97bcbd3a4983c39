#include "operands.h"

#include "imports.h"

namespace plica::python {

std::vector<TensorOrScalar> operands_of(std::initializer_list<nb::handle> objects) {
  Device device;
  for (const nb::handle object : objects) {
    if (device == Device() && nb::isinstance<Tensor>(object))
      device = nb::cast<const Tensor&>(object).device();
  }
  std::vector<TensorOrScalar> operands;
  operands.reserve(objects.size());
  for (const nb::handle object : objects) {
    if (is_python_number(object)) {
      operands.emplace_back(*ScalarArg{object});
    } else {
      operands.emplace_back(import_beside(device, object));
    }
  }
  return operands;
}

Tensor indices_for(const Tensor& indexed, nb::handle object) {
  Tensor indices = *TensorArg{object};
  if (nb::isinstance<Tensor>(object)) return indices;
  // An empty list has no type of its own.
  if (indices.size() == 0 && !nb::hasattr(object, "dtype")) indices = indices.astype(int64);
  return moved_to(indexed.device(), indices);
}

}  // namespace plica::python
