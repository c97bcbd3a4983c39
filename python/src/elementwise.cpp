// The element-wise functions, from the table of operations, and the operators.
#include "ops/elementwise.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "bindings.h"
#include "dtypes.h"
#include "operands.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "tensor.h"

namespace plica::python {
namespace {

using plan::Operation;

// An int beyond 64 bits has become a float, which must not change the type of integers. To a
// comparison with them it is infinite.
void settle_huge_integers(Operation operation, std::initializer_list<nb::handle> objects,
                          std::vector<TensorOrScalar>& operands) {
  const plan::Definition& row = plan::definition(operation);
  if (!row.is_defined(int64) || row.takes == plan::Takes::kTruths) return;
  std::optional<std::size_t> huge;
  for (std::size_t i = row.arity == 3 ? 1 : 0; i < operands.size(); ++i) {
    const Tensor* const tensor = operands[i].tensor();
    if (is_whole(tensor != nullptr ? tensor->dtype() : operands[i].number().dtype())) continue;
    if (PyLong_Check(objects.begin()[i].ptr()) == 0) return;
    huge = i;
  }
  if (!huge) return;
  if (row.gives != plan::Gives::kBool) {
    fail<OverflowError>("{}: {} fits no integer type; use a float", row.name,
                        nb::repr(objects.begin()[*huge]).c_str());
  }
  operands[*huge] = operands[*huge].number().as<double>() * INFINITY;
}

// As in NumPy it is a view, and the imaginary part of a real tensor cannot be written.
Tensor part_of(const Tensor& self, Index part) {
  if (kind(self.dtype()) == Kind::Complex)
    return self.bitcast(real_type(self.dtype()))[{ellipsis, part}];
  return part == 0 ? self
                   : scalar_tensor("imag", 0, self.dtype(), self.device())
                         .astype(self.dtype())
                         .expand(self.shape());
}

Tensor apply_to(Operation operation, std::initializer_list<nb::handle> objects) {
  std::vector<TensorOrScalar> operands = operands_of(objects);
  settle_huge_integers(operation, objects, operands);
  const auto work = [&] { return plica::apply(operation, operands); };
  const bool may_evaluate = std::ranges::any_of(operands, [](const TensorOrScalar& operand) {
    return operand.tensor() != nullptr && !is_short(*operand.tensor());
  });
  return may_evaluate ? without_gil(work) : work();
}

void def_function(nb::module_& module, Operation operation) {
  const plan::Definition& row = plan::definition(operation);
  const std::string doc =
      fmt::format("{}, element by element, as a pending tensor.", row.description);
  if (row.arity == 1) {
    module.def(
        row.name,
        [operation](TensorArg x) {
          const Tensor values = *x;
          return make_pending(values, [&] { return apply(operation, {values}); });
        },
        "x"_a, doc.c_str());
  } else if (row.arity == 2) {
    module.def(
        row.name,
        [operation](TensorArg x1, TensorArg x2) {
          return apply_to(operation, {x1.object, x2.object});
        },
        "x1"_a, "x2"_a, doc.c_str());
  } else {
    module.def(
        row.name,
        [operation](TensorArg condition, TensorArg x1, TensorArg x2) {
          return apply_to(operation, {condition.object, x1.object, x2.object});
        },
        "condition"_a, "x1"_a, "x2"_a, doc.c_str());
  }
}

// Anything else gets its turn to answer, and `t == None` is plainly false.
bool is_operand(nb::handle object) {
  if (nb::isinstance<Tensor>(object) || is_python_number(object)) return true;
  if (nb::isinstance<nb::str>(object) || nb::isinstance<nb::bytes>(object)) return false;
  return PyLong_Check(object.ptr()) != 0 || PyFloat_Check(object.ptr()) != 0 ||
         nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object) ||
         nb::hasattr(object, "__array__") || nb::hasattr(object, "__dlpack__");
}

void def_operator(TensorClass& tensor, const std::string& method, Operation operation,
                  bool reflected) {
  const bool is_equality = operation == Operation::equal || operation == Operation::not_equal;
  tensor.def(
      method.c_str(),
      [=](nb::handle self, nb::handle other) -> nb::object {
        if (!is_operand(other)) return nb::not_implemented();
        return nb::cast(reflected ? apply_to(operation, {other, self})
                                  : apply_to(operation, {self, other}));
      },
      "other"_a.none(),
      nb::sig(fmt::format("def {}(self, other: {}, /) -> {}", method,
                          is_equality ? "object" : "plica._core.Tensor | numpy.typing.ArrayLike",
                          is_equality ? "typing.Any" : "plica._core.Tensor")
                  .c_str()));
}

struct Arithmetic {
  const char* method;
  const char* sign;
  Operation operation;
  detail::Binary function;
};

#define PLICA_X(method, sign, name) {method, sign "=", Operation::name, plica::name}
const Arithmetic kArithmetic[] = {
    PLICA_X("add", "+", add),
    PLICA_X("sub", "-", subtract),
    PLICA_X("mul", "*", multiply),
    PLICA_X("truediv", "/", divide),
    PLICA_X("floordiv", "//", floor_divide),
    PLICA_X("mod", "%", remainder),
    PLICA_X("pow", "**", pow),
    PLICA_X("and", "&", bitwise_and),
    PLICA_X("or", "|", bitwise_or),
    PLICA_X("xor", "^", bitwise_xor),
    PLICA_X("lshift", "<<", bitwise_left_shift),
    PLICA_X("rshift", ">>", bitwise_right_shift),
};
#undef PLICA_X

void def_in_place(TensorClass& tensor, const Arithmetic& row) {
  const std::string method = fmt::format("__i{}__", row.method);
  tensor.def(
      method.c_str(),
      [&row](nb::pointer_and_handle<Tensor> self, nb::handle other) -> nb::object {
        if (!is_operand(other)) return nb::not_implemented();
        std::vector<TensorOrScalar> operands = operands_of({self.h, other});
        settle_huge_integers(row.operation, {self.h, other}, operands);
        const auto work = [&] { detail::update(row.sign, row.function, *self.p, operands[1]); };
        const Tensor* const read = operands[1].tensor();
        read == nullptr || is_short(*read) ? write_to(*self.p, work) : without_gil(work);
        return nb::borrow(self.h);
      },
      "other"_a.none(),
      nb::sig(fmt::format("def {}(self, other: plica._core.Tensor | numpy.typing.ArrayLike, /) -> "
                          "plica._core.Tensor",
                          method)
                  .c_str()));
}

void bind_operators(TensorClass& tensor) {
  for (const Arithmetic& row : kArithmetic) {
    def_operator(tensor, fmt::format("__{}__", row.method), row.operation, false);
    def_operator(tensor, fmt::format("__r{}__", row.method), row.operation, true);
    def_in_place(tensor, row);
  }
  using enum Operation;
  for (const bool reflected : {false, true}) {
    tensor.def(
        reflected ? "__rdivmod__" : "__divmod__",
        [reflected](nb::handle a, nb::handle b) -> nb::object {
          if (!is_operand(b)) return nb::not_implemented();
          if (reflected) std::swap(a, b);
          return nb::make_tuple(apply_to(floor_divide, {a, b}), apply_to(remainder, {a, b}));
        },
        "other"_a.none());
  }
  for (const auto& [method, operation] : {std::pair("__eq__", equal),
                                          {"__ne__", not_equal},
                                          {"__lt__", less},
                                          {"__le__", less_equal},
                                          {"__gt__", greater},
                                          {"__ge__", greater_equal}}) {
    def_operator(tensor, method, operation, false);
  }
  for (const auto& [method, operation] : {std::pair("__neg__", negative),
                                          {"__pos__", positive},
                                          {"__abs__", abs},
                                          {"__invert__", bitwise_invert}}) {
    tensor.def(method, [chosen = operation](const Tensor& self) {
      return make_pending(self, [&] { return apply(chosen, {self}); });
    });
  }
  for (const auto& [name, part] : {std::pair("real", 0), {"imag", 1}}) {
    tensor.def_prop_rw(
        name, [which = part](const Tensor& self) { return part_of(self, which); },
        [which = part](const Tensor& self, TensorArg values) {
          assign(part_of(self, which), values.object);
        },
        "A view of that part of each element.");
  }
  tensor.attr("__hash__") = nb::none();
}

void bind_types(nb::module_& module) {
  module.def(
      "result_type",
      [](const nb::args& given) {
        std::vector<DType> types;
        for (const nb::handle item : given) {
          if (is_python_number(item)) continue;
          const bool is_array = nb::hasattr(item, "shape") && PyType_Check(item.ptr()) == 0 &&
                                nb::hasattr(item, "dtype");
          types.push_back(is_array ? (*TensorArg{item}).dtype() : *DTypeArg{item});
        }
        if (types.empty()) fail("result_type: give at least one tensor or type");
        // Integers meet a float one by one, which may need a smaller one than they do together.
        DType type = std::ranges::max(types, {}, rank_of_kind);
        for (const DType each : types) type = result_type(type, each);
        for (const nb::handle item : given) {
          if (is_python_number(item)) type = result_type(type, *ScalarArg{item});
        }
        return to_python(type);
      },
      nb::sig("def result_type(*arrays_and_dtypes: typing.Any) -> plica._core.DType"),
      R"(The type that arithmetic on these tensors, types and numbers gives.

>>> plica.result_type(plica.uint8, plica.int8, 1000)
plica.int16
)");
  module.def(
      "can_cast",
      [](DTypeArg from, DTypeArg to) {
        return can_cast(nb::isinstance<Tensor>(from.object)
                            ? nb::cast<const Tensor&>(from.object).dtype()
                            : *from,
                        *to);
      },
      "from_"_a, "to"_a, "Whether arithmetic on the two types gives `to`.");
}

}  // namespace

void bind_elementwise(nb::module_& module, TensorClass& tensor) {
  for (std::size_t i = 0; i < std::size(plan::kDefinitions); ++i)
    def_function(module, static_cast<Operation>(i));
  module.def(
      "clip",
      [](TensorArg x, std::optional<TensorArg> min, std::optional<TensorArg> max) {
        const nb::object values = nb::cast(*x);
        const auto bound = [&](const std::optional<TensorArg>& given) {
          if (!given) return std::optional<TensorOrScalar>();
          TensorOrScalar operand = operands_of({values, given->object})[1];
          // An int beyond 64 bits bounds integers as the last one within them does.
          if (PyLong_Check(given->object.ptr()) && !is_whole(operand.number().dtype()) &&
              is_whole((*x).dtype())) {
            operand = operand.number().as<double>() < 0 ? Scalar(INT64_MIN) : Scalar(UINT64_MAX);
          }
          return std::optional(operand);
        };
        return without_gil([inner = nb::cast<Tensor>(values), low = bound(min), high = bound(max)] {
          return clip(inner, low, high);
        });
      },
      "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
      R"(`x` within the bounds that are given, as a pending tensor.

>>> plica.clip([1, 5, 9], 2, 6).tolist()
[2, 5, 6]
)");
  bind_operators(tensor);
  bind_types(module);
}

}  // namespace plica::python
