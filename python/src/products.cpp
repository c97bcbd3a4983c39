// Products, and resizing.
#include <array>

#include "bindings.h"
#include "imports.h"
#include "operands.h"

namespace plica::python {
namespace {

template <class Function>
TensorObject product_of(nb::handle a, nb::handle b, const Function& function) {
  const Tensor* const left = tensor_in(a);
  const Tensor* const right = tensor_in(b);
  if (left != nullptr && right != nullptr)
    return new_pending([&] { return function(*left, *right); });
  const std::vector<Tensor> both = tensors_of(std::array{a, b});
  return new_pending([&] { return function(both[0], both[1]); });
}

nb::object operate_at(nb::handle a, nb::handle b) {
  if (!is_operand(a) || !is_operand(b)) return nb::not_implemented();
  return product_of(a, b, matmul);
}

nb::object multiply_in_place(nb::pointer_and_handle<Tensor> self, nb::handle other) {
  if (!is_operand(other)) return nb::not_implemented();
  const Tensor right = import_beside(self.p->device(), other);
  work_on(*self.p, [&] {
    const Fuse scope;
    const Tensor result = matmul(*self.p, right);
    detail::check_update("@=", *self.p, result);
    self.p->assign(result);
  });
  return nb::borrow(self.h);
}

TensorObject sum_over(TensorArg x1, TensorArg x2, nb::handle axes) {
  if (!nb::isinstance<nb::sequence>(axes) ||
      (nb::hasattr(axes, "ndim") && axes.attr("ndim").equal(nb::int_(0)))) {
    return product_of(x1.object, x2.object,
                      [count = *IntArg{axes}](const Tensor& a, const Tensor& b) {
                        return tensordot(a, b, count);
                      });
  }
  if (nb::len(axes) != 2) {
    throw ValueError(
        fmt::format("tensordot: the axes are {}; give a count, or a list for each operand",
                    nb::repr(axes).c_str()));
  }
  const std::array<nb::object, 2> lists = {axes[0], axes[1]};
  return product_of(x1.object, x2.object,
                    [left = *IntsArg{lists[0]}, right = *IntsArg{lists[1]}](
                        const Tensor& a, const Tensor& b) { return tensordot(a, b, left, right); });
}

void bind_operator(TensorClass& tensor) {
  const auto signature = [](const char* name) {
    return fmt::format(
        "def {}(self, other: plica._core.Tensor | numpy.typing.ArrayLike, /) -> plica._core.Tensor",
        name);
  };
  tensor.def("__matmul__", operate_at, "other"_a.none(), nb::sig(signature("__matmul__").c_str()));
  tensor.def(
      "__rmatmul__", [](nb::handle self, nb::handle other) { return operate_at(other, self); },
      "other"_a.none(), nb::sig(signature("__rmatmul__").c_str()));
  tensor.def("__imatmul__", multiply_in_place, "other"_a.none(),
             nb::sig(signature("__imatmul__").c_str()));
  tensor_type->tp_as_number->nb_matrix_multiply = [](PyObject* a, PyObject* b) noexcept {
    return in_slot([&] { return operate_at(a, b); });
  };
}

}  // namespace

void bind_products(nb::module_& module, TensorClass& tensor) {
  bind_operator(tensor);
  module.def(
      "matmul", [](TensorArg x1, TensorArg x2) { return product_of(x1.object, x2.object, matmul); },
      "x1"_a, "x2"_a,
      R"(`x1 @ x2`: the product of the matrices in the last two axes, as a pending tensor.

>>> plica.matmul([[1, 2], [3, 4]], [1, 1]).tolist()
[3, 7]
)");
  module.def(
      "tensordot", sum_over, "x1"_a, "x2"_a, "axes"_a = 2,
      nb::sig(
          "def tensordot(x1: plica._core.Tensor | numpy.typing.ArrayLike, x2: plica._core.Tensor | "
          "numpy.typing.ArrayLike, axes: int | collections.abc.Sequence[int | "
          "collections.abc.Sequence[int]] = 2) -> plica._core.Tensor"),
      "Sums products over the last `axes` of `x1` and the first of `x2`, or over two lists of "
      "axes.");
  module.def(
      "vecdot",
      [](TensorArg x1, TensorArg x2, IntArg axis) {
        return product_of(x1.object, x2.object, [line = *axis](const Tensor& a, const Tensor& b) {
          return vecdot(a, b, line);
        });
      },
      "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1, "The sum of `conj(x1) * x2` along an axis.");
  module.def("_einsum", [](std::string_view subscripts,
                           const nb::typed<nb::tuple, nb::any, nb::ellipsis>& given) {
    const std::vector<Tensor> operands =
        tensors_of(std::vector<nb::handle>(given.begin(), given.end()));
    return new_pending([&] { return einsum(subscripts, operands); });
  });
  module.def(
      "resize",
      [](TensorArg x, IntsArg size, std::optional<IntsArg> axes, std::string_view method,
         bool antialias) {
        if (axes && (**axes).empty() && !(*size).empty())
          throw ValueError("resize: there are sizes but no axes; give one size for each axis");
        return new_pending([&, values = *x, shape = *size, which = parsed(axes).value_or(Axes())] {
          return resize(values, shape, which, parse_resize_method(method), antialias);
        });
      },
      "x"_a, "size"_a, "axes"_a = nb::none(), "method"_a = "linear", "antialias"_a = true,
      R"(`x` with new sizes along `axes`, or along its last axes, as a pending tensor of its type.

The methods are "nearest", "linear", "cubic", "lanczos" and "area". Element `i` has its centre at
`i + 0.5`. With `antialias`, the filter widens where an axis shrinks.

>>> plica.resize([0.0, 4.0], 4).tolist()
[0.0, 1.0, 3.0, 4.0]
)");
}

}  // namespace plica::python
