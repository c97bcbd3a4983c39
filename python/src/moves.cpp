// The layout operations.
#include "bindings.h"
#include "operands.h"

namespace plica::python {
namespace {

// A method whose list may also be spelt out, as in `t.reshape(2, 3)`.
template <Tensor (Tensor::*kMove)(const Indices&) const>
void def_with_list(TensorClass& tensor, const char* name, const char* list, const char* doc) {
  tensor.def(
      name, [](const Tensor& self, IntsArg integers) { return (self.*kMove)(*integers); },
      nb::arg(list), doc);
  tensor.def(
      name,
      [](const Tensor& self, IntArg first, IntArg second, const nb::args& rest) {
        Indices integers = {*first, *second};
        for (const Index integer : *IntsArg{rest}) integers.push_back(integer);
        return (self.*kMove)(integers);
      },
      nb::sig(
          fmt::format("def {}(self, first: int, second: int, /, *rest: int) -> plica._core.Tensor",
                      name)
              .c_str()));
}

// A method that is also a function of the module, which takes anything that `asarray` does.
template <class... Args, class... Extras>
void def_both(nb::module_& module, TensorClass& tensor, const char* name,
              Tensor (*move)(const Tensor&, Args...), const Extras&... extras) {
  tensor.def(name, move, extras...);
  module.def(
      name, [move](TensorArg x, Args... arguments) { return move(*x, arguments...); }, "x"_a,
      extras...);
}

void bind_views(nb::module_& module, TensorClass& tensor) {
  def_with_list<&Tensor::reshape>(
      tensor, "reshape", "shape",
      R"(A view of the elements in row-major order; one size may be -1. It never copies.

>>> plica.arange(6).reshape(2, 3).T.reshape(-1).tolist()
[0, 3, 1, 4, 2, 5]
)");
  def_with_list<&Tensor::permute>(tensor, "permute", "axes", R"(A view whose axis `i` is `axes[i]`.

>>> plica.zeros((480, 640, 3)).permute((2, 0, 1)).shape
(3, 480, 640)
)");
  def_with_list<&Tensor::expand>(
      tensor, "expand", "shape",
      R"(A view broadcast to `shape`. Repeated elements cannot be written.

>>> plica.arange(3).expand((2, 3)).strides
(0, 1)
)");
  tensor.def_prop_ro("T", &Tensor::transpose, "A view with the axes in reverse order.")
      .def_prop_ro(
          "mT",
          [](const Tensor& self) {
            if (self.ndim() < 2)
              throw ValueError(
                  fmt::format("mT: shape {} has fewer than 2 axes", to_string(self.shape())));
            return self.moveaxis({-1}, {-2});
          },
          "A view with the last two axes swapped.")
      .def(
          "flip",
          [](const Tensor& self, std::optional<IntsArg> axes) {
            return self.flip(axes ? flipped_axes(*axes, self.ndim())
                                  : AxesOrAll().of_rank(self.ndim()));
          },
          "axes"_a = nb::none(), R"(A view with these axes, or all, reversed.

>>> plica.arange(3).flip(0).tolist()
[2, 1, 0]
)")
      .def(
          "shrink", [](const Tensor& self, RangesArg bounds) { return self.shrink(*bounds); },
          "bounds"_a,
          R"(A view of one range of each axis, which must lie within it.

>>> plica.arange(5).shrink([(1, 3)]).tolist()
[1, 2]
)")
      .def(
          "window",
          [](const Tensor& self, IntArg axis, IntArg size, IntArg step) {
            return self.window(*axis, *size, *step);
          },
          "axis"_a, "size"_a, "step"_a = 1,
          R"(A view of sliding windows. The window's own axis goes last.

>>> plica.arange(5).window(0, 3, 2).tolist()
[[0, 1, 2], [2, 3, 4]]
)")
      .def(
          "bitcast", [](const Tensor& self, DTypeArg dtype) { return self.bitcast(*dtype); },
          "dtype"_a,
          R"(A view of the same bytes. A wider type takes up the last axis, and a narrower adds one.

>>> plica.asarray([1 + 2j]).bitcast(plica.float64).tolist()
[[1.0, 2.0]]
)");
  def_both(
      module, tensor, "squeeze",
      +[](const Tensor& x, std::optional<IntsArg> axis) {
        return axis ? x.squeeze(**axis) : x.squeeze();
      },
      "axis"_a = nb::none(), R"(A view without these unit axes, or without all.

>>> plica.zeros((1, 3, 1)).squeeze(0).shape
(3, 1)
)");
  def_both(
      module, tensor, "expand_dims",
      +[](const Tensor& x, IntsArg axis) { return x.expand_dims(*axis); }, "axis"_a = 0,
      R"(A view with unit axes at these places of the result.

>>> plica.zeros(3).expand_dims(-1).shape
(3, 1)
)");
  def_both(
      module, tensor, "moveaxis",
      +[](const Tensor& x, IntsArg source, IntsArg destination) {
        return x.moveaxis(*source, *destination);
      },
      "source"_a, "destination"_a, R"(A view with some axes moved. The others keep their order.

>>> plica.zeros((2, 3, 4)).moveaxis(0, -1).shape
(3, 4, 2)
)");
  def_both(
      module, tensor, "diagonal",
      +[](const Tensor& x, IntArg offset, IntArg axis1, IntArg axis2) {
        return x.diagonal(*offset, *axis1, *axis2);
      },
      "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
      R"(A view with the diagonal of two axes as its last.

>>> plica.arange(4).reshape(2, 2).diagonal().tolist()
[0, 3]
)");
}

TensorObject rolled(const Tensor& x, IntsArg shifts, const std::optional<IntsArg>& axes) {
  const Axes along = axes ? **axes : Axes();
  // An empty list of axes rolls none, while no list rolls the flattened tensor.
  const Indices by = axes && along.empty() ? Indices() : *shifts;
  return new_pending([&] { return x.roll(by, along); });
}

Tensor converted(const Tensor& x, DType dtype, bool copy) {
  return !copy && dtype == x.dtype() ? x : make_pending([&] { return x.astype(dtype); });
}

// The standard's functions that loops call often. `plica._standard` has the others.
void bind_standard_moves(nb::module_& module) {
  module.def(
      "roll",
      [](TensorArg x, IntsArg shift, std::optional<IntsArg> axis) {
        return with_tensor(x, [&](const Tensor& values) { return rolled(values, shift, axis); });
      },
      nb::arg(), "shift"_a, "axis"_a = nb::none(),
      nb::sig("def roll(x: plica._core.Tensor | numpy.typing.ArrayLike, /, shift: int | "
              "collections.abc.Sequence[int], axis: int | collections.abc.Sequence[int] | None = "
              "None) -> plica._core.Tensor"),
      "`x.roll(shift, axis)`.");
  module.def(
      "astype",
      [](TensorArg x, DTypeArg dtype, bool copy, std::optional<DeviceArg> device) {
        return with_tensor(x, [&](const Tensor& values) {
          const auto convert = [&] { return converted(values, *dtype, copy); };
          return new_tensor([&] { return device ? moved_to(**device, convert()) : convert(); });
        });
      },
      nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      nb::sig("def astype(x: plica._core.Tensor | numpy.typing.ArrayLike, dtype: plica._core.DType "
              "| numpy.typing.DTypeLike, /, *, copy: bool = True, device: plica._core.Device | str "
              "| None = None) -> plica._core.Tensor"),
      "`x.astype(dtype)`, moved to `device` if that is given.");
}

void bind_joins(nb::module_& module, TensorClass& tensor) {
  tensor
      .def(
          "pad",
          [](const Tensor& self, WidthsArg pairs, std::string_view mode, ScalarArg value) {
            return work_on(self, [&, cells = paddings_for(pairs, self.ndim()), fill = *value] {
              return self.pad(cells, parse_pad_mode(mode), fill);
            });
          },
          "pairs"_a, "mode"_a = "constant", "value"_a = 0,
          R"(A pending tensor with (before, after) cells added to each axis.

One pair or one integer serves all axes. The modes are those of `numpy.pad`: constant, reflect,
symmetric, wrap and edge.

>>> plica.arange(1, 4).pad([(2, 1)], "reflect").tolist()
[3, 2, 1, 2, 3, 2]
)")
      .def(
          "roll",
          [](const Tensor& self, IntsArg shifts, std::optional<IntsArg> axes) {
            return rolled(self, shifts, axes);
          },
          "shifts"_a, "axes"_a = nb::none(),
          R"(A pending tensor, rotated along these axes, or as if flat.

>>> plica.arange(4).roll(1, 0).tolist()
[3, 0, 1, 2]
)")
      .def(
          "astype",
          [](const Tensor& self, DTypeArg dtype, bool copy) {
            return new_tensor([&] { return converted(self, *dtype, copy); });
          },
          "dtype"_a, nb::kw_only(), "copy"_a = true,
          R"(A pending tensor of another type. Floats saturate to integers, and NaN becomes 0.

With `copy=False`, a tensor that has the type already is shared.

>>> plica.asarray([-1.5, 300.0]).astype(plica.uint8).tolist()
[0, 255]
)");
  def_both(
      module, tensor, "tile",
      +[](const Tensor& x, IntsArg repetitions) {
        return make_pending([&, counts = *repetitions] { return x.tile(counts); });
      },
      "repetitions"_a, R"(A pending tensor, repeated along each axis.

>>> plica.arange(2).tile(2).tolist()
[0, 1, 0, 1]
)");
  module.def(
      "concat",
      [](TensorsArg arrays, std::optional<IntArg> axis) {
        std::vector<Tensor> pieces = *arrays;
        for (Tensor& piece : pieces) {
          if (!axis) piece = piece.reshape({-1});
        }
        return new_pending([&, along = parsed(axis).value_or(0)] { return concat(pieces, along); });
      },
      "arrays"_a, "axis"_a.none() = 0,
      R"(A pending tensor of arrays joined along an axis, or flat for None.

>>> plica.concat([np.arange(2), [5]]).tolist()
[0, 1, 5]
)");
  module.def(
      "stack",
      [](TensorsArg arrays, IntArg axis) {
        return make_pending([pieces = *arrays, along = *axis] { return stack(pieces, along); });
      },
      "arrays"_a, "axis"_a = 0, R"(A pending tensor of arrays joined along a new axis.

>>> plica.stack([[1, 2], [3, 4]], axis=-1).tolist()
[[1, 3], [2, 4]]
)");
}

}  // namespace

void bind_moves(nb::module_& module, TensorClass& tensor) {
  bind_views(module, tensor);
  bind_joins(module, tensor);
  bind_standard_moves(module);
}

}  // namespace plica::python
