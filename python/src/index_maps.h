// What views, layouts and transforms have in common.
#pragma once

#include <utility>

#include "arguments.h"

namespace plica::python {

template <class I>
struct ArgumentsOver {
  using One = IntArg;
  using List = IntsArg;
  using Ranges = RangesArg;
  using Paddings = PaddingsArg;
};

template <>
struct ArgumentsOver<Dim> {
  using One = DimArg;
  using List = DimsArg;
  using Ranges = DimRangesArg;
  using Paddings = DimPaddingsArg;
};

// The moves and questions that they all have.
template <class T>
nb::class_<T> bind_index_map(nb::module_& module, const char* title, const char* doc) {
  using Args = ArgumentsOver<decltype(std::declval<T>().numel())>;
  return nb::class_<T>(module, title, nb::is_final(), doc)
      .def_prop_ro("shape", [](const T& self) { return to_tuple(self.shape()); })
      .def_prop_ro("ndim", &T::ndim)
      .def_prop_ro("numel", [](const T& self) { return to_size(self.numel()); })
      .def_prop_ro("offset", [](const T& self) { return to_size(self.offset()); })
      .def_prop_ro(
          "is_contiguous", [](const T& self) { return self.is_contiguous(); },
          "Whether the positions are consecutive in row-major order.")
      .def_prop_ro("is_materializable", &T::is_materializable)
      .def(
          "permute", [](const T& self, IntsArg axes) { return self.permute(*axes); }, "axes"_a)
      .def(
          "flip",
          [](const T& self, IntsArg axes) { return self.flip(flipped_axes(axes, self.ndim())); },
          "axes"_a)
      .def(
          "reshape", [](const T& self, typename Args::List shape) { return self.reshape(*shape); },
          "shape"_a)
      .def(
          "expand", [](const T& self, typename Args::List shape) { return self.expand(*shape); },
          "shape"_a)
      .def(
          "shrink",
          [](const T& self, typename Args::Ranges bounds) { return self.shrink(*bounds); },
          "bounds"_a)
      .def(
          "step", [](const T& self, typename Args::List steps) { return self.step(*steps); },
          "steps"_a)
      .def(
          "pad", [](const T& self, typename Args::Paddings pairs) { return self.pad(*pairs); },
          "pairs"_a)
      .def(
          "window",
          [](const T& self, IntArg axis, typename Args::One size, typename Args::One step) {
            return self.window(*axis, *size, *step);
          },
          "axis"_a, "size"_a, "step"_a = 1)
      .def(
          "diagonal",
          [](const T& self, typename Args::One offset, IntArg axis1, IntArg axis2) {
            return self.diagonal(*offset, *axis1, *axis2);
          },
          "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1)
      .def("simplify", &T::simplify)
      .def(
          "__eq__",
          [](const T& self, nb::handle other) {
            return nb::isinstance<T>(other) && self == nb::cast<T>(other);
          },
          "other"_a.none())
      .def("__hash__",
           [](const T& self) { return nb::hash(nb::cast(to_string(self.simplify()))); });
}

}  // namespace plica::python
