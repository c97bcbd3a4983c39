// Reshapes as splices, and row-major index arithmetic.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"

namespace plica::python {
namespace {

template <class T>
void def_value(nb::class_<T>& type, const char* title) {
  type.def("__repr__",
           [title](const T& self) { return fmt::format("<{} {}>", title, to_string(self)); })
      .def(
          "__eq__",
          [](const T& self, nb::handle other) {
            return nb::isinstance<T>(other) && self == nb::cast<T>(other);
          },
          "other"_a.none())
      .def("__hash__", [](const T& self) { return nb::hash(nb::cast(to_string(self))); });
}

void bind_splice(nb::module_& module) {
  nb::class_<Splice> splice(module, "Splice", nb::is_final(),
                            R"(Replaces the `count` axes from `axis` on with `dims`.

>>> plica.Splice(1, 1, (7, 11)).apply((6, 77))
(6, 7, 11)
)");
  splice
      .def(
          "__init__",
          [](Splice* self, IntArg axis, IntArg count, DimsArg dims) {
            new (self) Splice{*axis, *count, *dims};
          },
          "axis"_a, "count"_a, "dims"_a)
      .def_ro("axis", &Splice::axis)
      .def_ro("count", &Splice::count)
      .def_prop_ro("dims", [](const Splice& self) { return to_tuple(self.dims); })
      .def(
          "apply", [](const Splice& self, DimsArg shape) { return to_tuple(self.apply(*shape)); },
          "shape"_a, "The shape after the splice.");
  def_value(splice, "Splice");
}

void bind_reshape(nb::module_& module) {
  nb::class_<Reshape> reshape(module, "Reshape", nb::is_final(),
                              R"(A reshape, as splices that apply to a shape one after another.

>>> plica.Reshape.whole((6, 5, 77), (6, 5, 7, 11)).simplify().splices
[<Splice (2, 1, (7, 11))>]
)");
  reshape
      .def(
          "__init__",
          [](Reshape* self, DimsArg shape, std::vector<Splice> splices) {
            new (self) Reshape(*shape, std::move(splices));
          },
          "shape"_a, "splices"_a)
      .def_static(
          "whole", [](DimsArg from, DimsArg to) { return Reshape::whole(*from, *to); },
          "input_shape"_a, "output_shape"_a, "One splice of all the axes.")
      .def_static(
          "coercion", [](DimsArg from, DimsArg to) { return Reshape::coercion(*from, *to); },
          "input_shape"_a, "output_shape"_a,
          "One splice per axis, each asserting that two sizes are equal.")
      .def_static(
          "outer",
          [](DimsArg shape, IntArg count, DimsArg dims) {
            return Reshape::outer(*shape, *count, *dims);
          },
          "shape"_a, "count"_a, "dims"_a, "Replaces the first `count` axes with `dims`.")
      .def_static(
          "inner",
          [](DimsArg shape, IntArg count, DimsArg dims) {
            return Reshape::inner(*shape, *count, *dims);
          },
          "shape"_a, "count"_a, "dims"_a, "Replaces the last `count` axes with `dims`.")
      .def_prop_ro("input_shape", [](const Reshape& self) { return to_tuple(self.from()); })
      .def_prop_ro("output_shape", [](const Reshape& self) { return to_tuple(self.to()); })
      .def_prop_ro("splices", [](const Reshape& self) { return self.splices(); })
      .def_prop_ro("is_coercion", &Reshape::is_coercion,
                   "Whether every splice replaces one axis with one.")
      .def(
          "lifted", [](const Reshape& self, DimsArg outer) { return self.lifted(*outer); },
          "outer"_a, "The same reshape under new outer axes.")
      .def("inverse", &Reshape::inverse)
      .def("simplify", &Reshape::simplify, "The simplest equal reshape, or None if this is it.")
      .def(
          "carry", [](const Reshape& self, DimsArg index) { return to_tuple(self.carry(*index)); },
          "index"_a, "The index into the output of the element at that index of the input.");
  def_value(reshape, "Reshape");
  module.def(
      "interchange",
      [](const Reshape& first, IntsArg second) {
        const auto swapped = interchange(first, *second);
        return swapped ? std::optional(std::pair(to_tuple(swapped->axes), swapped->reshape))
                       : std::nullopt;
      },
      "first"_a, "second"_a,
      "A reshape and then a permutation's axes, in the other order with the same effect, or None.");
  module.def(
      "interchange",
      [](IntsArg first, const Reshape& second) {
        const auto swapped = interchange(*first, second);
        return swapped ? std::optional(std::pair(swapped->reshape, to_tuple(swapped->axes)))
                       : std::nullopt;
      },
      "first"_a, "second"_a, "The same for a permutation and then a reshape.");
}

}  // namespace

void bind_splices(nb::module_& module) {
  bind_splice(module);
  bind_reshape(module);
  module.def(
      "slice_sizes", [](DimsArg shape) { return to_tuple(slice_sizes(*shape)); }, "shape"_a,
      R"(The number of elements in the whole shape, in one index of its first axis, and so on.

>>> plica.slice_sizes((2, 3, 4))
(24, 12, 4, 1)
)");
  module.def(
      "flatten_index",
      [](DimsArg index, DimsArg shape) { return to_size(flatten_index(*index, *shape)); },
      "index"_a, "shape"_a, "The row-major number of an index.");
  module.def(
      "unflatten_index",
      [](DimArg flat, DimsArg shape) { return to_tuple(unflatten_index(*flat, *shape)); }, "flat"_a,
      "shape"_a, "The index with that row-major number.");
  module.def(
      "reshape_index",
      [](DimsArg index, DimsArg from, DimsArg to) {
        return to_tuple(reshape_index(*index, *from, *to));
      },
      "index"_a, "input_shape"_a, "output_shape"_a,
      "The index into one shape of the element at that index of another.");
}

}  // namespace plica::python
