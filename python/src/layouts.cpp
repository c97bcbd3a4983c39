#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "index_maps.h"

namespace plica::python {
namespace {

template <class I>
auto mask_of(const BasicView<I>& view) {
  using Size = decltype(to_size(I()));
  using Mask = nb::typed<nb::tuple, std::pair<Size, Size>, nb::ellipsis>;
  const auto mask = view.mask();
  if (!mask) return std::optional<Mask>();
  nb::list ranges;
  for (const auto& [begin, end] : *mask)
    ranges.append(nb::make_tuple(to_size(begin), to_size(end)));
  return std::optional<Mask>(nb::tuple(ranges));
}

template <class I, class Args = ArgumentsOver<I>>
BasicView<I> make_view(typename Args::List shape, std::optional<typename Args::List> strides,
                       typename Args::One offset, std::optional<typename Args::Ranges> mask) {
  const BasicView<I> plain(*shape);
  return {plain.shape(), strides ? **strides : plain.strides(), *offset, parsed(mask)};
}

template <class I, class Args = ArgumentsOver<I>>
void bind_view(nb::module_& module, const char* title, const char* doc) {
  using T = BasicView<I>;
  using List = typename Args::List;
  bind_index_map<T>(module, title, doc)
      .def(
          "__init__",
          [](T* self, List shape, std::optional<List> strides, typename Args::One offset,
             std::optional<typename Args::Ranges> mask) {
            new (self) T(make_view<I>(shape, strides, offset, mask));
          },
          "shape"_a, "strides"_a = nb::none(), "offset"_a = 0, "mask"_a = nb::none())
      .def("__repr__",
           [title](const T& self) { return fmt::format("<{} {}>", title, to_string(self)); })
      .def_prop_ro("strides", [](const T& self) { return to_tuple(self.strides()); })
      .def_prop_ro("mask", mask_of<I>,
                   "The valid range of each axis, or None if nothing is padding.")
      .def(
          "dim", [](const T& self, IntArg axis) { return to_size(self.dim(*axis)); }, "axis"_a)
      .def(
          "stride", [](const T& self, IntArg axis) { return to_size(self.stride(*axis)); },
          "axis"_a)
      .def(
          "linear_index",
          [](const T& self, List index) { return to_size(self.linear_index(*index)); }, "index"_a)
      .def(
          "is_valid", [](const T& self, List index) { return self.is_valid(*index); }, "index"_a)
      .def("merge", &T::merge, "below"_a,
           "The one view equal to this one read through `below`, or None.");
}

}  // namespace

void bind_layouts(nb::module_& module) {
  bind_view<Index>(module, "View",
                   R"(A map from indices to positions: shape, strides, offset and perhaps a mask.

Indices outside the mask are padding. A move that no view can express gives None.

>>> plica.View((3,)).pad([(2, 0)])
<View (5,):(1,) offset -2 mask [2, 5)>
)");
  bind_view<Dim>(module, "SymbolicView", R"(A `View` whose numbers may be `Dim`s.

>>> plica.SymbolicView([plica.Dim("n")]).pad([(2, 0)])
<SymbolicView (n + 2,):(1,) offset -2 mask [2, n + 2)>
)");

  bind_index_map<Layout>(
      module, "Layout",
      R"(A stack of views, each of which indexes the one below in row-major order.

>>> plica.zeros((2, 3)).T.reshape(6).layout
<Layout (6,):(1,) over (3, 2):(1, 3)>
)")
      .def(nb::init<View>(), "view"_a)
      .def(
          "__init__",
          [](Layout* self, IntsArg shape, std::optional<IntsArg> strides, IntArg offset) {
            new (self) Layout(make_view<Index>(shape, strides, offset, std::nullopt));
          },
          "shape"_a, "strides"_a = nb::none(), "offset"_a = 0)
      .def_prop_ro("views", &Layout::views, "The views, from the bottom to the top.")
      .def_prop_ro(
          "strides", [](const Layout& self) { return to_tuple(self.strides()); },
          "The strides if one unmasked view describes the layout, else None.")
      .def(
          "position", [](const Layout& self, IntsArg index) { return self.position(*index); },
          "index"_a, "The position of an index in the source, or None for padding.")
      .def("__repr__", [](const Layout& self) { return "<Layout " + to_string(self) + ">"; })
      .def("push", &Layout::push, "view"_a)
      .def("compose", &Layout::compose, "The one view that equals the stack, or None.");
}

}  // namespace plica::python
