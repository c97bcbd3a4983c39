// Subscripts, and the functions that select and arrange.
#include <algorithm>

#include "bindings.h"
#include "imports.h"
#include "operands.h"
#include "shuffles.h"
#include "tensor.h"

namespace plica::python {
namespace {

bool is_array_of_indices(nb::handle item) {
  if (const Tensor* const tensor = tensor_in(item))
    return tensor->ndim() > 0 || tensor->dtype() == bool_;
  PyObject* const raw = item.ptr();
  if (PyBool_Check(raw)) return true;
  if (PyLong_Check(raw) || PySlice_Check(raw) || item.is_none() || item.is(Py_Ellipsis))
    return false;
  return PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) ||
         (nb::hasattr(item, "ndim") &&
          (!item.attr("ndim").equal(nb::int_(0)) ||
           nb::getattr(item, "dtype", nb::none()).equal(nb::str("bool"))));
}

// The items between the brackets.
std::span<PyObject* const> items_in(PyObject* const& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {&PyTuple_GET_ITEM(key, 0), static_cast<std::size_t>(PyTuple_GET_SIZE(key))};
}

std::vector<Subscript> subscripts_of(const Tensor& self, std::span<PyObject* const> items) {
  std::vector<Subscript> subscripts;
  subscripts.reserve(items.size());
  for (PyObject* const item : items)
    subscripts.push_back(is_array_of_indices(item) ? indices_for(self, item) : subscript_of(item));
  return subscripts;
}

Tensor index_by_arrays(const Tensor& self, std::span<PyObject* const> items) {
  return work_on(self, [&, subscripts = subscripts_of(self, items)] {
    return detail::index_by_tensors(self, subscripts);
  });
}

// The usual few subscripts stay on the stack.
Tensor view_of(const Tensor& self, std::span<PyObject* const> items) {
  if (items.size() == 1) return self[subscript_of(items[0])];
  if (items.size() == 2) return self[{subscript_of(items[0]), subscript_of(items[1])}];
  if (items.size() == 3)
    return self[{subscript_of(items[0]), subscript_of(items[1]), subscript_of(items[2])}];
  return self.index(subscripts_of(self, items));
}

// One element as a value of its own. Where a copy would run a kernel, it stays pending.
Tensor value_of(const Tensor& element) {
  const bool copies = !element.is_pending() && element.device() == Device();
  return make_pending([&] { return copies ? element.copy() : element.astype(element.dtype()); });
}

nb::object get_item(const Tensor& self, nb::handle key) {
  PyObject* const raw = key.ptr();
  const std::span items = items_in(raw);
  if (std::ranges::any_of(items, is_array_of_indices))
    return new_tensor([&] { return index_by_arrays(self, items); });
  nb::object result = new_tensor([&] { return view_of(self, items); });
  const Tensor& view = *nb::inst_ptr<Tensor>(result);
  if (view.ndim() == 0 && std::ranges::count(items, Py_Ellipsis) == 0)
    return new_tensor([&] { return value_of(view); });
  shuffles::note_read(self, key, result);
  return result;
}

PyObject* subscript_slot(PyObject* self, PyObject* key) noexcept {
  return in_slot([&] {
    const Tensor* const tensor = tensor_in(self);
    if (tensor == nullptr) throw TypeError("index: the tensor was never initialised");
    return get_item(*tensor, key);
  });
}

void set_items(const Tensor& self, std::span<PyObject* const> items, nb::handle values,
               decltype(&scatter) write) {
  const TensorOrScalar given =
      is_python_number(values)
          ? TensorOrScalar(*ScalarArg{values})
          : import_beside(self.device(), values,
                          write == scatter ? std::optional(self.dtype()) : std::nullopt);
  work_on(self, [&, subscripts = subscripts_of(self, items)] { write(self, subscripts, given); });
}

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
          [](const Tensor& self, nb::handle key, TensorArg values) {
            PyObject* const raw = key.ptr();
            const std::span items = items_in(raw);
            if (std::ranges::any_of(items, is_array_of_indices))
              return set_items(self, items, values.object, scatter);
            const Tensor destination = view_of(self, items);
            assign(destination, shuffles::to_write(self, key, values.object));
          },
          "key"_a.none(), "values"_a.none(),
          nb::sig("def __setitem__(self, key: typing.Any, values: plica._core.Tensor | "
                  "numpy.typing.ArrayLike, /) -> None"));
  // This spares the look-up of the method and its dispatch.
  tensor_type->tp_as_mapping->mp_subscript = subscript_slot;
  module.def(
      "take",
      [](TensorArg x, TensorArg indices, std::optional<IntArg> axis) {
        return with_tensor(x, [&](const Tensor& values) {
          return new_tensor([&, places = indices_for(values, indices.object), line = parsed(axis)] {
            return work_on(values, [&] { return take(values, places, line); });
          });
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
        return work_on(values, [&, places = indices_for(values, indices.object), line = *axis] {
          return take_along_axis(values, places, line);
        });
      },
      "x"_a, "indices"_a, "axis"_a = -1,
      "As `take`, with indices of their own for each line along the axis.");
  module.def(
      "scatter_add",
      [](const Tensor& x, nb::handle key, TensorArg values) {
        PyObject* const raw = key.ptr();
        set_items(x, items_in(raw), values.object, scatter_add);
      },
      "x"_a, "key"_a.none(), "values"_a,
      R"(`x[key] += values`, but once for each time that an index occurs, as `numpy.add.at`.

>>> t = plica.zeros(3, int)
>>> plica.scatter_add(t, [2, 0, 2], 1)
>>> t.tolist()
[1, 0, 2]
)");
  module.def(
      "split",
      [](TensorArg x, IntsArg indices_or_sections, IntArg axis) {
        if (!is_array_of_indices(indices_or_sections.object))
          return split(*x, *IntArg{indices_or_sections.object}, *axis);
        Indices places;
        for (const nb::handle place : indices_or_sections.object) places.push_back(*IntArg{place});
        return split_at(*x, places, *axis);
      },
      "x"_a, "indices_or_sections"_a, "axis"_a = 0,
      "Views of that many equal pieces, or of the pieces between those places.");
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
