// Transforms, einops patterns, and `explain`, which takes a transform or a tensor.
#include <fmt/core.h>
#include <nanobind/stl/vector.h>
#include <plica/detail/symbolic.h>

#include "bindings.h"
#include "gil.h"
#include "index_maps.h"
#include "ndarray.h"
#include "operands.h"

namespace plica::python {
namespace {

// The sizes take any name, so the array and the pattern are positional only.
std::string signature(const char* name, const char* result) {
  return fmt::format(
      "def {}(x: plica._core.Tensor | numpy.typing.ArrayLike | "
      "collections.abc.Sequence[plica._core.Tensor | numpy.typing.ArrayLike], pattern: str, /{}",
      name, result);
}

bool is_dask_array(nb::handle x) {
  return !nb::isinstance<Tensor>(x) && nb::hasattr(x, "__dask_graph__") &&
         nb::hasattr(x, "numblocks");
}

// A list of arrays is stacked. A nested list of numbers is one array.
Tensor tensor_or_stack(nb::handle x) {
  const auto is_list = [](nb::handle object) {
    return nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  };
  if (is_dask_array(x) || (is_list(x) && nb::len(x) > 0 && is_dask_array(nb::object(x[0])))) {
    throw TypeError(
        "this would compute a whole Dask array here; stack it with Dask, or call "
        "compute()");
  }
  if (!is_list(x) || (nb::len(x) > 0 && (is_list(x[0]) || is_python_number(x[0])))) {
    return *TensorArg{x};
  }
  return without_gil([pieces = *TensorsArg{x}] { return stack(pieces); });
}

// `bind` gives the steps for the array's shape.
template <class Bind>
nb::object on_dask(nb::handle x, const Bind& bind) {
  const nb::object shape = x.attr("shape");
  for (const nb::handle size : shape) {
    if (nb::isinstance<nb::float_>(size))
      throw ValueError(
          "Transform: the Dask array's sizes are unknown; call compute_chunk_sizes() first");
  }
  nb::list steps;
  for (const auto& [move, axes, sizes, after] : bind(*IntsArg{shape}))
    steps.append(nb::make_tuple(move, to_tuple(axes), to_tuple(sizes), to_tuple(after)));
  return nb::module_::import_("plica._dask").attr("apply")(x, steps);
}

template <Tensor (*kApply)(const Tensor&, std::string_view, const Sizes&)>
void def_pattern(nb::module_& module, const char* name, const char* doc) {
  module.def(
      name,
      [=](nb::handle x, std::string_view pattern, const nb::kwargs& keywords) {
        const Sizes sizes = sizes_of(keywords);
        // Small calls are spared a copy of the handle.
        if (nb::isinstance<Tensor>(x))
          return nb::cast(kApply(nb::cast<const Tensor&>(x), pattern, sizes));
        if (const std::optional<Tensor> shared = share_ordinary_ndarray(x))
          return nb::cast(kApply(*shared, pattern, sizes));
        if (!is_dask_array(x)) return nb::cast(kApply(tensor_or_stack(x), pattern, sizes));
        return on_dask(
            x, [&](const Shape& shape) { return detail::steps_for(name, pattern, shape, sizes); });
      },
      nb::sig(signature(name, ", **sizes: int) -> plica._core.Tensor").c_str()), doc);
}

nb::object reduce_by(nb::handle x, std::string_view pattern, nb::handle reduction,
                     const Sizes& sizes) {
  std::string_view name;
  const bool is_named = nb::try_cast(reduction, name);
  if (!is_named && PyCallable_Check(reduction.ptr()) == 0) {
    throw TypeError(
        fmt::format("reduce: the reduction is a name such as \"sum\" or a function, not {}",
                    type_of(reduction)));
  }
  const auto reduced = [&](const Tensor& values, std::string_view text) {
    return without_gil(
        [&] { return reduce(values, text, name, text == pattern ? sizes : Sizes()); });
  };
  if (is_named && !is_dask_array(x)) return nb::cast(reduced(tensor_or_stack(x), pattern));
  if (is_named) reduced(zeros({1}), "n ->");  // It checks the name.
  const nb::object rows =
      is_dask_array(x) ? on_dask(x,
                                 [&](const Shape& shape) {
                                   return detail::steps_for("reduce", pattern, shape, sizes);
                                 })
                       : nb::cast(detail::rows_to_reduce(tensor_or_stack(x), pattern, sizes));
  const nb::tuple axes = nb::make_tuple(nb::cast<Index>(rows.attr("ndim")) - 1);
  return is_named ? nb::getattr(rows, reduction)(axes) : reduction(rows, axes);
}

void bind_patterns(nb::module_& module) {
  def_pattern<rearrange>(module, "rearrange",
                         R"doc(A view with the axes split, reordered and merged, as in einops.

A list of arrays is stacked along a first axis. A Dask array gives a Dask array.

>>> plica.rearrange(np.zeros((8, 32, 3)), "b (h p) c -> b h (p c)", p=4).shape
(8, 8, 12)
)doc");
  def_pattern<repeat>(
      module, "repeat",
      R"doc(Like `rearrange`, but an axis that is only on the right repeats the values.

>>> plica.repeat([1, 2], "n -> (n r)", r=2).tolist()
[1, 1, 2, 2]
)doc");
  module.def(
      "repeat",
      [](TensorArg x, TensorArg repeats, std::optional<IntArg> axis) {
        return repeat_elements(*x, repeats.object, parsed(axis));
      },
      "x"_a, "repeats"_a, "axis"_a = nb::none(),
      R"doc(With counts in place of a pattern, a pending tensor with each element that many times.

>>> plica.repeat([1, 2], [3, 1]).tolist()
[1, 1, 1, 2]
)doc");
  module.def(
      "reduce",
      [](nb::handle x, std::string_view pattern, const nb::args& rest, const nb::kwargs& keywords) {
        // After a reduction that is given by position, its name is free for a size.
        if (rest.size() > 1 || (rest.size() == 0 && !keywords.contains("reduction")))
          throw TypeError("reduce: give one reduction after the pattern, such as \"sum\"");
        const nb::object given = rest.size() == 1 ? rest[0] : keywords.attr("pop")("reduction");
        return reduce_by(x, pattern, given, sizes_of(keywords));
      },
      nb::sig(signature("reduce",
                        ", reduction: str | collections.abc.Callable[..., typing.Any], **sizes: "
                        "int) -> plica._core.Tensor")
                  .c_str()),
      R"doc(Like `rearrange`, but reduces the axes that are only on the left.

The reduction is "sum", "prod", "mean", "min", "max", "all" or "any", or a function of an array and
a tuple of its axes. A Dask array gives a Dask array.

>>> plica.reduce([1, 5, 2, 0], "(n 2) -> n", "max").tolist()
[5, 2]
)doc");
  module.def(
      "parse_shape",
      [](nb::handle x, std::string_view pattern) {
        const Shape shape = nb::hasattr(x, "shape") ? *IntsArg{nb::object(x.attr("shape"))}
                                                    : tensor_or_stack(x).shape();
        nb::dict sizes;
        for (const auto& [name, value] : parse_shape(shape, pattern)) sizes[name.c_str()] = value;
        return sizes;
      },
      nb::sig(signature("parse_shape", ") -> dict[str, int]").c_str()),
      R"doc(The sizes that one side of a pattern names. `_` skips an axis.

>>> plica.parse_shape(np.zeros((2, 3, 5, 7)), "b _ ... w")
{'b': 2, 'w': 7}
)doc");
}

void bind_applying(nb::class_<Transform>& transform) {
  transform
      .def(
          "__init__",
          [](Transform* self, std::string_view pattern, const nb::kwargs& sizes) {
            new (self) Transform(pattern, sizes_of(sizes));
          },
          nb::sig("def __init__(self, pattern: str, /, **sizes: int) -> None"))
      .def(
          "__init__", [](Transform* self, DimsArg shape) { new (self) Transform(*shape); },
          "shape"_a)
      .def(
          "__call__",
          [](const Transform& self, nb::handle x, const nb::kwargs& keywords) {
            if (is_dask_array(x)) {
              return on_dask(x, [&](const Shape& shape) {
                return detail::steps_for(self, shape, sizes_of(keywords));
              });
            }
            const Tensor tensor = tensor_or_stack(x);
            const auto apply = [&, sizes = sizes_of(keywords)] { return self(tensor, sizes); };
            return nb::cast(work_on(tensor, apply));
          },
          nb::sig("def __call__(self, x: plica._core.Tensor | numpy.typing.ArrayLike, /, "
                  "**sizes: int) -> plica._core.Tensor"),
          "Applies the steps. `sizes` gives what the shape does not settle. A Dask array gives a "
          "Dask array.")
      .def(
          "bind",
          [](const Transform& self, IntsArg shape, const nb::kwargs& sizes) {
            return self.bind(*shape, sizes_of(sizes));
          },
          nb::sig("def bind(self, shape: collections.abc.Sequence[int], /, **sizes: int) -> "
                  "plica._core.Layout"),
          R"doc(The layout for a row-major input of this shape, or with these sizes.

>>> plica.Transform("h w -> w h").bind((2, 3))
<Layout (3, 2):(1, 3)>
>>> plica.Transform("h w -> w h").bind(h=2, w=3)
<Layout (3, 2):(1, 3)>
)doc")
      .def(
          "bind",
          [](const Transform& self, const nb::kwargs& sizes) { return self.bind(sizes_of(sizes)); },
          nb::sig("def bind(self, /, **sizes: int) -> plica._core.Layout"))
      .def(
          "substitute",
          [](const Transform& self, const nb::kwargs& sizes) {
            return self.substitute(sizes_of(sizes));
          },
          nb::sig("def substitute(self, /, **sizes: int) -> plica._core.Transform"),
          "The transform with some variables given their values.")
      .def(
          "for_rank", [](const Transform& self, IntArg rank) { return self.for_rank(*rank); },
          "rank"_a, "The transform for inputs of this rank, which a pattern with ... leaves open.");
}

void bind_algebra(nb::class_<Transform>& transform) {
  transform
      .def("then", &Transform::then, "next"_a, R"doc(This transform and then `next`.

>>> plica.Transform("a b -> b a").then(plica.Transform("x y -> (x y)")).shape
(a*b,)
)doc")
      .def(
          "batched", [](const Transform& self, IntArg count) { return self.batched(*count); },
          "count"_a = 1, "The same steps under new outer axes.")
      .def("inverse", &Transform::inverse,
           "The transform that undoes this one. Raises ValueError if a step loses data.")
      .def(
          "splice",
          [](const Transform& self, IntArg axis, IntArg count, DimsArg dims) {
            return self.splice(*axis, *count, *dims);
          },
          "axis"_a, "count"_a, "dims"_a, "Reshapes only the `count` axes from `axis` on.")
      .def("push", nb::overload_cast<const SymbolicView&>(&Transform::push, nb::const_), "view"_a)
      .def("push", nb::overload_cast<const View&>(&Transform::push, nb::const_), "view"_a);
}

void bind_questions(nb::class_<Transform>& transform) {
  transform
      .def_prop_ro("input_shape",
                   [](const Transform& self) { return to_tuple(self.input_shape()); })
      .def_prop_ro(
          "strides", [](const Transform& self) { return to_tuple(self.strides()); },
          "The strides if one unmasked view describes the result for any sizes, else None.")
      .def_prop_ro("views", &Transform::views, "The views, from the bottom to the top.")
      .def_prop_ro("variables", &Transform::variables, "The names of the variables, sorted.")
      .def_prop_ro("is_identity", &Transform::is_identity, "Whether the result is the input.")
      .def("compose", &Transform::compose, "The one view that equals the stack, or None.")
      .def(
          "position",
          [](const Transform& self, DimsArg index) {
            const std::optional<Dim> position = self.position(*index);
            return position ? std::optional(to_size(*position)) : std::nullopt;
          },
          "index"_a,
          "The row-major position of an index in the input, or None if it may be padding.")
      .def("__repr__", [](const Transform& self) { return to_string(self); });
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<Transform> transform = bind_index_map<Transform>(
      module, "Transform",
      R"doc(A chain of layout steps over sizes that need not be known, from a pattern or a shape.

>>> patchify = plica.Transform("b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16)
>>> patchify(np.zeros((8, 3, 224, 224))).shape
(8, 196, 768)
>>> n = plica.Dim("n")
>>> plica.Transform([n, 768]).reshape([n, 12, 64]).permute([1, 0, 2]).strides
(64, 768, 1)
)doc");
  bind_applying(transform);
  bind_algebra(transform);
  bind_questions(transform);
  bind_patterns(module);

  module.def("explain", nb::overload_cast<const Transform&>(&explain), "x"_a,
             "The steps of a transform before and after simplifying, and its views.");
  module.def(
      "explain",
      [](const Tensor& first, const Tensor& second, const nb::args& rest, bool source) {
        std::vector<Tensor> all = *TensorsArg{rest};
        all.insert(all.begin(), {first, second});
        return without_gil([&] { return explain(all, source); });
      },
      "first"_a, "second"_a, "rest"_a, "source"_a = false,
      nb::sig("def explain(first: plica._core.Tensor, second: plica._core.Tensor, /, *rest: "
              "plica._core.Tensor, source: bool = False) -> str"),
      "How `evaluate` would run on these tensors: what is kept and why, and the passes.");
  module.def(
      "explain",
      [](TensorArg x, OrderArg order, bool source) {
        return without_gil(
            [&, value = *x, chosen = *order] { return explain(value, chosen, source); });
      },
      "x"_a, "order"_a = "C", nb::kw_only(), "source"_a = false,
      R"doc(How `x.copy(order)` would run: views, boxes, kernels and bytes.

`source` adds the code that is generated for a device.

>>> "kernel: transpose" in plica.explain(plica.zeros((64, 64)).T)
True
)doc");
}

}  // namespace plica::python
