// The methods that people know from NumPy's arrays.
#include <algorithm>

#include "bindings.h"
#include "operands.h"

namespace plica::python {
namespace {

Tensor flat(const Tensor& x) { return x.reshape({x.size()}); }

Tensor transposed(const Tensor& self, const nb::args& axes) {
  if (axes.size() == 0 || (axes.size() == 1 && axes[0].is_none())) return self.transpose();
  const nb::object list = axes.size() == 1 ? nb::object(axes[0]) : nb::object(axes);
  return self.permute(*IntsArg{list});
}

Tensor swapped(const Tensor& self, IntArg axis1, IntArg axis2) {
  Axes axes = AxesOrAll().of_rank(self.ndim());
  const auto place = [&](Index axis) -> Index& {
    static_cast<void>(self.dim(axis));
    return axes[axis < 0 ? axis + self.ndim() : axis];
  };
  std::swap(place(*axis1), place(*axis2));
  return self.permute(axes);
}

// A method that calls the module's function of that name, with the tensor first.
void def_forwarding(nb::module_& module, TensorClass& tensor, const char* name,
                    const char* arguments, const char* result = "plica._core.Tensor") {
  tensor.def(
      name,
      [function = nb::handle(module.attr(name))](nb::handle self, const nb::args& rest,
                                                 const nb::kwargs& keywords) {
        return function(self, *rest, **keywords);
      },
      nb::sig(fmt::format("def {}(self{}) -> {}", name, arguments, result).c_str()),
      fmt::format("`plica.{}` of this tensor.", name).c_str());
}

}  // namespace

void bind_numpy_methods(nb::module_& module, TensorClass& tensor) {
  tensor
      .def("transpose", transposed,
           nb::sig("def transpose(self, *axes: int | collections.abc.Sequence[int] | None) -> "
                   "plica._core.Tensor"),
           "As in NumPy, `permute`, or without axes `T`.")
      .def("swapaxes", swapped, "axis1"_a, "axis2"_a, "A view with two axes swapped.")
      .def("ravel", flat, "`reshape(-1)`, which is always a view.")
      .def(
          "flatten",
          [](const Tensor& self) {
            return new_pending([&] { return flat(self).astype(self.dtype()); });
          },
          "The elements in row-major order, as a pending vector with values of its own.");
  for (const auto& [name, scan] :
       {std::pair("cumsum", &cumulative_sum), {"cumprod", &cumulative_prod}}) {
    tensor.def(
        name,
        [function = scan](const Tensor& self, std::optional<IntArg> axis,
                          std::optional<DTypeArg> dtype) {
          return new_pending([&, line = parsed(axis), type = parsed(dtype)] {
            return function(line ? self : flat(self), line, false, type);
          });
        },
        "axis"_a = nb::none(), "dtype"_a = nb::none(),
        "Running results along an axis, or along the flattened tensor.");
  }
  def_forwarding(module, tensor, "clip", ", min: typing.Any = None, max: typing.Any = None");
  def_forwarding(module, tensor, "round", ", decimals: int = 0");
  def_forwarding(module, tensor, "conj", "");
  def_forwarding(module, tensor, "take", ", indices: typing.Any, axis: int | None = None");
  def_forwarding(module, tensor, "repeat", ", repeats: typing.Any, axis: int | None = None");
  def_forwarding(module, tensor, "argsort",
                 ", axis: int | None = -1, *, descending: bool = False, stable: bool = True");
  def_forwarding(module, tensor, "nonzero", "", "tuple[plica._core.Tensor, ...]");
}

}  // namespace plica::python
