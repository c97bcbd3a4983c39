#include "operands.h"

#include "imports.h"

namespace plica::python {

bool is_operand(nb::handle object) {
  if (Py_TYPE(object.ptr()) == tensor_type || is_python_number(object)) return true;
  if (nb::isinstance<nb::str>(object) || nb::isinstance<nb::bytes>(object)) return false;
  return PyLong_Check(object.ptr()) != 0 || PyFloat_Check(object.ptr()) != 0 ||
         nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object) ||
         nb::hasattr(object, "__array__") || nb::hasattr(object, "__dlpack__");
}

Device device_among(std::span<const nb::handle> objects) {
  for (const nb::handle object : objects) {
    const Tensor* const tensor = tensor_in(object);
    if (tensor != nullptr && tensor->device() != Device()) return tensor->device();
  }
  return {};
}

TensorOrScalar operand_of(nb::handle object, std::span<const nb::handle> all) {
  if (const Tensor* const tensor = tensor_in(object))
    return TensorOrScalar(detail::Borrowed{*tensor});
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (is_python_number(object)) return *ScalarArg{object};
  return import_beside(device_among(all), object);
}

std::vector<Tensor> tensors_of(std::span<const nb::handle> objects) {
  const Device device = device_among(objects);
  std::vector<Tensor> tensors;
  tensors.reserve(objects.size());
  for (const nb::handle object : objects) tensors.push_back(import_beside(device, object));
  return tensors;
}

Tensor indices_for(const Tensor& indexed, nb::handle object) {
  if (const Tensor* const tensor = tensor_in(object)) return *tensor;
  Tensor indices = *TensorArg{object};
  // An empty list has no type of its own.
  if (indices.size() == 0 && !nb::hasattr(object, "dtype")) indices = indices.astype(int64);
  return moved_to(indexed.device(), indices);
}

}  // namespace plica::python
