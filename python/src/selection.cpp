// Subscripts, and the functions that select and arrange.
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/fail.h"
#include "bindings.h"
#include "operands.h"
#include "ops/take.h"
#include "shuffles.h"
#include "tensor.h"

namespace plica::python {
namespace {

bool is_array_of_indices(nb::handle item) {
  PyObject* const raw = item.ptr();
  if (PyLong_Check(raw) || PySlice_Check(raw) || item.is_none() || item.is(Py_Ellipsis))
    return false;
  return PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) ||
         (nb::hasattr(item, "ndim") && !item.attr("ndim").equal(nb::int_(0)));
}

bool has_arrays(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return is_array_of_indices(key);
  const auto items = nb::borrow<nb::tuple>(key);
  return std::any_of(items.begin(), items.end(), is_array_of_indices);
}

// As in NumPy, integers then count as arrays, and the axes of the points go first unless all those
// stand together.
Tensor index_by_arrays(const Tensor& self, nb::handle key) {
  const nb::tuple items =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  std::vector<Subscript> basic;
  std::vector<Tensor> indices;
  Indices places;
  Index dots = static_cast<Index>(items.size());
  for (const nb::handle item : items) {
    if (item.is(Py_Ellipsis)) dots = std::ssize(basic);
    const bool is_array = is_array_of_indices(item);
    basic.push_back(is_array ? Slice{} : (*KeyArg{item})[0]);
    if (!is_array && PyIndex_Check(item.ptr()) == 0) continue;
    basic.back() = Slice{};
    indices.push_back(indices_for(self, is_array ? item : nb::handle(nb::int_(*IntArg{item}))));
    places.push_back(std::ssize(basic) - 1);
  }
  const Tensor view = self.index(basic);
  const bool together = places.back() - places.front() + 1 == std::ssize(places);
  Axes targets;
  for (Index& place : places) {
    if (place > dots) place += view.ndim() - std::ssize(basic);
    targets.push_back(std::ssize(targets) + (together ? places[0] : 0));
  }
  return without_gil([&] {
    return take_points(view.moveaxis(places, targets), static_cast<int>(targets[0]), indices);
  });
}

bool has_ellipsis(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return key.is(Py_Ellipsis);
  const auto items = nb::borrow<nb::tuple>(key);
  return std::any_of(items.begin(), items.end(),
                     [](nb::handle item) { return item.is(Py_Ellipsis); });
}

// One element as a value of its own. Where a copy would run a kernel, it stays pending.
Tensor value_of(const Tensor& element) {
  if (!element.is_pending() && element.device() == Device())
    return work_on(element, [&] { return element.copy(); });
  return without_gil([&] { return element.astype(element.dtype()); });
}

nb::object get_item(const Tensor& self, KeyArg key) {
  if (has_arrays(key.object)) return nb::cast(index_by_arrays(self, key.object));
  Tensor view = self.index(*key);
  if (view.ndim() == 0 && !has_ellipsis(key.object)) return nb::cast(value_of(view));
  nb::object result = nb::cast(std::move(view));
  shuffles::note_read(self, key.object, result);
  return result;
}

using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;
TensorTuple tuple_of(const std::vector<Tensor>& tensors) { return nb::tuple(nb::cast(tensors)); }

}  // namespace

Tensor repeat_elements(const Tensor& x, nb::handle repeats, std::optional<Index> axis) {
  if (!is_array_of_indices(repeats)) return repeat(x, *IntArg{repeats}, axis);
  return without_gil([&, counts = indices_for(x, repeats)] { return repeat(x, counts, axis); });
}

void bind_selection(nb::module_& module, TensorClass& tensor) {
  tensor
      .def("__getitem__", get_item, "key"_a.none(),
           nb::sig("def __getitem__(self, key: typing.Any, /) -> plica._core.Tensor"))
      .def(
          "__setitem__",
          [](const Tensor& self, KeyArg key, TensorArg values) {
            if (has_arrays(key.object)) {
              fail<IndexError>(
                  "index: writing through an array of indices is not offered; use slices, or "
                  "where()");
            }
            const Tensor destination = self.index(*key);
            assign(destination, shuffles::to_write(self, key.object, values.object));
          },
          "key"_a.none(), "values"_a.none());
  module.def(
      "take",
      [](TensorArg x, TensorArg indices, std::optional<IntArg> axis) {
        const Tensor values = *x;
        return without_gil([&, places = indices_for(values, indices.object), line = parsed(axis)] {
          return take(values, places, line);
        });
      },
      "x"_a, "indices"_a, "axis"_a = nb::none(),
      R"(The elements at these indices along an axis, as a pending tensor. The indices are read now.

>>> plica.take([10, 20, 30], [-1, 0]).tolist()
[30, 10]
)");
  module.def(
      "take_along_axis",
      [](TensorArg x, TensorArg indices, IntArg axis) {
        const Tensor values = *x;
        return without_gil([&, places = indices_for(values, indices.object), line = *axis] {
          return take_along_axis(values, places, line);
        });
      },
      "x"_a, "indices"_a, "axis"_a = -1,
      "As `take`, with indices of their own for each line along the axis.");
  module.def(
      "tril",
      [](TensorArg x, IntArg k) {
        return without_gil([values = *x, edge = *k] { return tril(values, edge); });
      },
      "x"_a, "k"_a = 0, "A pending tensor with zeros above the diagonal `k`.");
  module.def(
      "triu",
      [](TensorArg x, IntArg k) {
        return without_gil([values = *x, edge = *k] { return triu(values, edge); });
      },
      "x"_a, "k"_a = 0, "A pending tensor with zeros below the diagonal `k`.");
  module.def(
      "unstack", [](TensorArg x, IntArg axis) { return tuple_of(unstack(*x, *axis)); }, "x"_a,
      nb::kw_only(), "axis"_a = 0, "A view for each index of an axis.");
  module.def(
      "broadcast_arrays",
      [](const nb::args& arrays) { return tuple_of(broadcast_arrays(*TensorsArg{arrays})); },
      nb::sig("def broadcast_arrays(*arrays: typing.Any) -> tuple[plica._core.Tensor, ...]"),
      "Views of the shape that all the arrays broadcast to.");
  module.def(
      "broadcast_shapes",
      [](const nb::args& given) {
        std::vector<Shape> shapes;
        for (const nb::handle shape : given) shapes.push_back(*IntsArg{shape});
        return to_tuple(broadcast_shapes(shapes));
      },
      nb::sig("def broadcast_shapes(*shapes: typing.Any) -> tuple[int, ...]"),
      "The shape that all of them broadcast to.");
  module.def(
      "meshgrid",
      [](const nb::args& arrays, std::string_view indexing) {
        return tuple_of(meshgrid(*TensorsArg{arrays}, indexing));
      },
      "arrays"_a, "indexing"_a = "xy",
      nb::sig("def meshgrid(*arrays: typing.Any, indexing: str = 'xy') -> "
              "tuple[plica._core.Tensor, ...]"),
      "Each vector as a pending tensor, repeated over a grid of all.");
}

}  // namespace plica::python
