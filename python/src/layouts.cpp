#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"

namespace plica::python {
namespace {

using Mask = nb::typed<nb::tuple, std::pair<Index, Index>, nb::ellipsis>;

std::optional<Mask> mask_of(const View& view) {
  const std::optional<Ranges> mask = view.mask();
  if (!mask) return std::nullopt;
  nb::list ranges;
  for (const Range& valid : *mask) ranges.append(nb::make_tuple(valid.begin, valid.end));
  return nb::tuple(ranges);
}

// What views and layouts have in common.
template <class T>
nb::class_<T> bind_index_map(nb::module_& module, const char* title, const char* doc) {
  return nb::class_<T>(module, title, nb::is_final(), doc)
      .def_prop_ro("shape", [](const T& self) { return to_tuple(self.shape()); })
      .def_prop_ro("ndim", &T::ndim)
      .def_prop_ro("numel", &T::numel)
      .def_prop_ro("offset", &T::offset)
      .def_prop_ro(
          "is_contiguous", [](const T& self) { return self.is_contiguous(); },
          "Whether the positions are consecutive in row-major order.")
      .def_prop_ro("is_materializable", &T::is_materializable)
      .def(
          "permute", [](const T& self, IntsArg axes) { return self.permute(*axes); }, "axes"_a)
      .def(
          "flip", [](const T& self, IntsArg axes) { return self.flip(*axes); }, "axes"_a)
      .def(
          "reshape", [](const T& self, IntsArg shape) { return self.reshape(*shape); }, "shape"_a)
      .def(
          "expand", [](const T& self, IntsArg shape) { return self.expand(*shape); }, "shape"_a)
      .def(
          "shrink", [](const T& self, RangesArg bounds) { return self.shrink(*bounds); },
          "bounds"_a)
      .def(
          "step", [](const T& self, IntsArg steps) { return self.step(*steps); }, "steps"_a)
      .def(
          "pad", [](const T& self, PaddingsArg pairs) { return self.pad(*pairs); }, "pairs"_a)
      .def(
          "window",
          [](const T& self, IntArg axis, IntArg size, IntArg step) {
            return self.window(*axis, *size, *step);
          },
          "axis"_a, "size"_a, "step"_a = 1)
      .def(
          "diagonal",
          [](const T& self, IntArg offset, IntArg axis1, IntArg axis2) {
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
      .def("__hash__", [](const T& self) { return nb::hash(nb::cast(to_string(self))); })
      .def("__repr__", [title](const T& self) {
        return std::string("<") + title + " " + to_string(self) + ">";
      });
}

View make_view(IntsArg shape, std::optional<IntsArg> strides, IntArg offset,
               std::optional<RangesArg> mask) {
  const Shape sizes = *shape;
  return {sizes, strides ? **strides : contiguous_strides(sizes), *offset,
          parsed(mask).value_or(Ranges())};
}

}  // namespace

void bind_layouts(nb::module_& module) {
  bind_index_map<View>(
      module, "View",
      R"(A map from indices to positions: shape, strides, offset and perhaps a mask.

Indices outside the mask are padding. A move that no view can express gives None.

>>> plica.View((3,)).pad([(2, 0)])
<View (5,):(1,) offset -2 mask [2, 5)>
)")
      .def(
          "__init__",
          [](View* self, IntsArg shape, std::optional<IntsArg> strides, IntArg offset,
             std::optional<RangesArg> mask) {
            new (self) View(make_view(shape, strides, offset, mask));
          },
          "shape"_a, "strides"_a = nb::none(), "offset"_a = 0, "mask"_a = nb::none())
      .def_prop_ro("strides", [](const View& self) { return to_tuple(self.strides()); })
      .def_prop_ro("mask", mask_of, "The valid range of each axis, or None if nothing is padding.")
      .def(
          "linear_index", [](const View& self, IntsArg index) { return self.linear_index(*index); },
          "index"_a)
      .def(
          "is_valid", [](const View& self, IntsArg index) { return self.is_valid(*index); },
          "index"_a)
      .def("merge", &View::merge, "below"_a,
           "The one view equal to this one read through `below`, or None.");

  bind_index_map<Layout>(
      module, "Layout",
      R"(A stack of views, each of which indexes the one below in row-major order.

>>> plica.zeros((2, 3)).T.reshape(6).layout
<Layout (6,):(1,) over (3, 2):(1, 3)>
)")
      .def(
          "__init__",
          [](Layout* self, IntsArg shape, std::optional<IntsArg> strides, IntArg offset) {
            new (self) Layout(make_view(shape, strides, offset, std::nullopt));
          },
          "shape"_a, "strides"_a = nb::none(), "offset"_a = 0)
      .def_prop_ro("views", &Layout::views, "The views, from the bottom to the top.")
      .def_prop_ro(
          "strides", [](const Layout& self) { return to_tuple(self.strides()); },
          "The strides if one unmasked view describes the layout, else None.")
      .def(
          "position", [](const Layout& self, IntsArg index) { return self.position(*index); },
          "index"_a, "The position of an index in the source, or None for padding.")
      .def("push", &Layout::push, "view"_a)
      .def("compose", &Layout::compose, "The one view that equals the stack, or None.");
}

}  // namespace plica::python
