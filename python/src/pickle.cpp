// Pickling and copying. A pickle holds a call of `plica._pickle.load`.
#include <plica/detail/checked.h>

#include <algorithm>

#include "bindings.h"
#include "exports.h"
#include "gil.h"
#include "tensor.h"

namespace plica::python {
namespace {

constexpr int kOutOfBandProtocol = 5;

Order order_of(const Tensor& tensor) {
  return tensor.is_col_major_contiguous() && !tensor.is_row_major_contiguous() ? Order::F
                                                                               : Order::C;
}

// Reversing the axes turns column-major order into row-major order, and back.
Tensor reversed_if(Order order, const Tensor& tensor) {
  return order == Order::F ? tensor.transpose() : tensor;
}

Tensor duplicate(const Tensor& self) {
  return work_on(self, [&] { return self.copy(order_of(self)); });
}

nb::object out_of_band(const Tensor& self, Order order) {
  const Tensor rows = reversed_if(order, self);
  const Tensor flat =
      (rows.is_row_major_contiguous() && rows.can_share() ? rows : copy_on(Device(), rows))
          .reshape({self.size()});
  const Tensor bytes = flat.bitcast(uint8).reshape({self.size() * itemsize(self.dtype())});
  return nb::module_::import_("pickle").attr("PickleBuffer")(memoryview_of(bytes));
}

nb::tuple reduce(const Tensor& self, int protocol) {
  const Order order = order_of(self);
  const nb::object buffer =
      protocol >= kOutOfBandProtocol ? out_of_band(self, order) : bytes_of(self, order);
  return nb::make_tuple(nb::module_::import_("plica._pickle").attr("load"),
                        nb::make_tuple(buffer, name(self.dtype()), to_tuple(self.shape()),
                                       order == Order::F ? "F" : "C"));
}

Tensor unpickle(TensorArg buffer, DTypeArg dtype, IntsArg shape, OrderArg order) {
  const DType type = *dtype;
  Shape sizes = *shape;
  const Index count = detail::checked_numel("unpickle", sizes);
  const Tensor bytes = (*buffer).bitcast(uint8);
  if (bytes.size() != detail::checked_mul("unpickle", count, itemsize(type))) {
    throw ValueError(
        fmt::format("unpickle: {} {} does not take {} bytes; the pickle or its buffers are damaged",
                    name(type), to_string(sizes), bytes.size()));
  }
  if (*order == Order::F) std::ranges::reverse(sizes);
  const Tensor tensor =
      reversed_if(*order, bytes.reshape({count, itemsize(type)}).bitcast(type).reshape(sizes));
  // What was inside the pickle arrives as immutable bytes, but should be the loader's to change.
  return nb::isinstance<nb::bytes>(buffer.object) ? duplicate(tensor) : tensor;
}

}  // namespace

void bind_pickle(nb::module_& module, TensorClass& tensor) {
  module.def("_unpickle", unpickle);
  tensor
      .def("__reduce_ex__", reduce,
           nb::sig("def __reduce_ex__(self, protocol: typing.SupportsIndex, /) -> "
                   "tuple[typing.Any, ...]"))
      .def("__copy__", duplicate)
      .def(
          "__deepcopy__", [](const Tensor& self, nb::handle /*memo*/) { return duplicate(self); },
          "memo"_a.none());
}

}  // namespace plica::python
