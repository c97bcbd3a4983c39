#include "operands.h"

#include "imports.h"

namespace plica::python {

TensorOrScalar operand_of(nb::handle object, std::span<const nb::handle> all) {
  if (const Tensor* const tensor = tensor_in(object))
    return TensorOrScalar(detail::Borrowed{*tensor});
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (is_python_number(object)) return *ScalarArg{object};
  Device device;
  for (const nb::handle other : all) {
    const Tensor* const tensor = tensor_in(other);
    if (tensor != nullptr && device == Device()) device = tensor->device();
  }
  return import_beside(device, object);
}

Tensor indices_for(const Tensor& indexed, nb::handle object) {
  if (const Tensor* const tensor = tensor_in(object)) return *tensor;
  Tensor indices = *TensorArg{object};
  // An empty list has no type of its own.
  if (indices.size() == 0 && !nb::hasattr(object, "dtype")) indices = indices.astype(int64);
  return moved_to(indexed.device(), indices);
}

}  // namespace plica::python
