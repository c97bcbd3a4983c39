// The class Tensor: what it tells about itself, and how it becomes memory.
#include "tensor.h"

#include <plica/detail/checked.h>

#include "bindings.h"
#include "dtypes.h"
#include "gil.h"
#include "imports.h"
#include "instances.h"

namespace plica::python {
namespace {

void bind_properties(TensorClass& tensor) {
  tensor.def_prop_ro("shape", [](const Tensor& self) { return to_tuple(self.shape()); })
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro("dtype", [](const Tensor& self) { return to_python(self.dtype()); })
      .def_prop_ro("__numpy_dtype__", [](const Tensor& self) { return numpy_dtype(self.dtype()); })
      .def_prop_ro("itemsize", [](const Tensor& self) { return itemsize(self.dtype()); })
      .def_prop_ro("nbytes",
                   [](const Tensor& self) {
                     return detail::checked_mul("nbytes", self.size(), itemsize(self.dtype()));
                   })
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("layout", [](const Tensor& self) { return self.layout(); })
      .def_prop_ro(
          "strides", [](const Tensor& self) { return to_tuple(self.strides()); },
          "The strides in elements, or None unless one view of memory describes the tensor.")
      .def_prop_ro("is_pending", &Tensor::is_pending,
                   "Whether the source has yet to become memory.")
      .def_prop_ro("is_writable", &Tensor::is_writable)
      .def_prop_ro("is_vector", &Tensor::is_vector)
      .def_prop_ro("is_matrix", &Tensor::is_matrix)
      .def_prop_ro("is_square_matrix", &Tensor::is_square_matrix)
      .def_prop_ro("is_row_major", &Tensor::is_row_major)
      .def_prop_ro("is_col_major", &Tensor::is_col_major)
      .def_prop_ro("is_row_major_contiguous", &Tensor::is_row_major_contiguous)
      .def_prop_ro("is_col_major_contiguous", &Tensor::is_col_major_contiguous)
      .def_prop_ro("is_contiguous", &Tensor::is_contiguous,
                   "Whether it has no gaps, in either order.");
}

}  // namespace

void assign(const Tensor& destination, nb::handle values) {
  if (is_python_number(values)) {
    const Scalar value = *ScalarArg{values};
    work_on(destination, [&] { destination.assign(value); });
  } else {
    const Tensor source = import_beside(destination.device(), values, destination.dtype());
    work_on(destination, [&] { destination.assign(source); });
  }
}

Tensor copy_on(Device device, const Tensor& tensor) {
  return work_on(tensor,
                 [&] { return tensor.device() == device ? tensor.copy() : tensor.to(device); });
}

std::string why_not_shared(const Tensor& tensor, Device with) {
  if (tensor.device() == with) return "no strides describe this tensor; call contiguous() first";
  return fmt::format("the tensor is on {}; call cpu() first", tensor.device().name());
}

TensorClass bind_tensor(nb::module_& module) {
  TensorClass tensor(
      module, "Tensor", nb::is_weak_referenceable(), nb::is_final(),
      R"(A layout over shared memory or pending work. `asarray` and the builders make one.

Layout operations copy nothing; `copy`, `contiguous` and `assign` move the data once.

>>> plica.arange(6).reshape(2, 3).T.flip(0).copy()
Tensor([[2, 5],
        [1, 4],
        [0, 3]], dtype=int64)
)");
  tensor_type = reinterpret_cast<PyTypeObject*>(tensor.ptr());
  bind_properties(tensor);
  tensor
      .def(
          "copy",
          [](const Tensor& self, OrderArg order) {
            return work_on(self, [&, chosen = *order] { return self.copy(chosen); });
          },
          "order"_a = "C", R"(The values in new memory.

>>> plica.zeros((2, 3)).copy("F").strides
(1, 2)
)")
      .def(
          "contiguous",
          [](nb::pointer_and_handle<Tensor> self) -> TensorObject {
            if (work_on(*self.p, [&] { return detail::becomes_contiguous(*self.p); }))
              return nb::borrow(self.h);
            return new_tensor([&] { return work_on(*self.p, [&] { return self.p->copy(); }); });
          },
          R"(The values in row-major memory, which is shared if it already is that.

>>> plica.zeros((2, 3)).T.contiguous().strides
(2, 1)
)")
      .def(
          "assign", [](const Tensor& self, TensorArg values) { assign(self, values.object); },
          "values"_a.none(),
          R"(Writes `values`, broadcast and converted. They are read first, however they overlap.

>>> t = plica.arange(4)
>>> t.assign(t.flip())
>>> t.tolist()
[3, 2, 1, 0]
)")
      .def(
          "to", [](const Tensor& self, DeviceArg device) { return moved_to(*device, self); },
          "device"_a, "The values on a device; the same source if it is there.")
      .def(
          "cpu", [](const Tensor& self) { return moved_to(Device(), self); },
          "The values on the CPU.")
      .def(
          "to_device",
          [](const Tensor& self, DeviceArg device, nb::handle stream) {
            if (!stream.is_none())
              throw ValueError("to_device: plica chooses its own queue; pass no stream");
            return moved_to(*device, self);
          },
          "device"_a, nb::kw_only(), "stream"_a = nb::none(), "The standard's name for `to`.")
      .def("release", &Tensor::release,
           "Invalidates every view of the source. Arrays and pending work that use it stay valid.");
  return tensor;
}

}  // namespace plica::python
