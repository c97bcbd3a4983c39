// The element-wise functions, from the library's table, and the operators.
#include <plica/detail/elementwise.h>

#include <algorithm>
#include <cmath>

#include "bindings.h"
#include "dtypes.h"
#include "operands.h"
#include "tensor.h"

namespace plica::python {
namespace {

using detail::Elementwise, detail::is_whole;

const Elementwise* function_named(std::string_view name) {
  return &*std::ranges::find(detail::elementwise_functions(), name, &Elementwise::name);
}

// An int beyond 64 bits has become a float, which must not change the type of integers. To a
// comparison with them it is infinite.
void settle_huge_integers(const Elementwise& function, std::span<const nb::handle> objects,
                          std::span<TensorOrScalar> operands) {
  if (!function.keeps_integers) return;
  std::optional<std::size_t> huge;
  for (std::size_t i = function.arity == 3 ? 1 : 0; i < operands.size(); ++i) {
    const Tensor* const tensor = operands[i].tensor();
    if (is_whole(tensor != nullptr ? tensor->dtype() : operands[i].number().dtype())) continue;
    if (PyLong_Check(objects[i].ptr()) == 0) return;
    huge = i;
  }
  if (!huge) return;
  if (!function.gives_bool) {
    throw OverflowError(fmt::format("{}: {} fits no integer type; use a float", function.name,
                                    nb::repr(objects[*huge]).c_str()));
  }
  operands[*huge] = operands[*huge].number().as<double>() * INFINITY;
}

// As in NumPy it is a view, and the imaginary part of a real tensor cannot be written.
Tensor part_of(const Tensor& self, Index part) {
  if (kind(self.dtype()) == Kind::Complex)
    return self.bitcast(real_type(self.dtype()))[{ellipsis, part}];
  if (part == 0) return self;
  return work_on(self, [&] { return zeros_like(self, {.shape = Shape()}).expand(self.shape()); });
}

TensorObject apply_to(const Elementwise& function, const Tensor& x) {
  const TensorOrScalar operand(detail::Borrowed{x});
  return new_pending([&] { return detail::call(function, {&operand, 1}); });
}

template <std::size_t kCount>
TensorObject apply_to(const Elementwise& function, const std::array<nb::handle, kCount>& objects) {
  std::array<TensorOrScalar, kCount> operands = operands_of(objects);
  settle_huge_integers(function, objects, operands);
  return new_pending([&] { return detail::call(function, operands); });
}

void def_function(nb::module_& module, const Elementwise& function) {
  const std::string doc =
      fmt::format("{}, element by element, as a pending tensor.", function.description);
  if (function.name == std::string_view("round")) {
    module.def(
        function.name,
        [&function](TensorArg x, IntArg decimals) {
          return with_tensor(x, [&, digits = *decimals](const Tensor& values) {
            return digits == 0 ? apply_to(function, values)
                               : new_pending([&] { return round(values, digits); });
          });
        },
        "x"_a, "decimals"_a = 0,
        "The nearest number with so many decimals, and the even one at a tie, as a pending "
        "tensor.");
  } else if (function.arity == 1) {
    module.def(
        function.name,
        [&function](TensorArg x) {
          return with_tensor(x, [&](const Tensor& values) { return apply_to(function, values); });
        },
        "x"_a, doc.c_str());
  } else if (function.arity == 2) {
    module.def(
        function.name,
        [&function](TensorArg x1, TensorArg x2) {
          return apply_to<2>(function, {x1.object, x2.object});
        },
        "x1"_a, "x2"_a, doc.c_str());
  } else {
    module.def(
        function.name,
        [&function](TensorArg condition, TensorArg x1, TensorArg x2) {
          return apply_to<3>(function, {condition.object, x1.object, x2.object});
        },
        "condition"_a, "x1"_a, "x2"_a, doc.c_str());
  }
}

template <class Function>
void def_closeness(nb::module_& module, const char* name, Function function, const char* doc) {
  module.def(
      name,
      [function](TensorArg a, TensorArg b, double rtol, double atol, bool equal_nan) {
        const std::array operands = operands_of<2>({a.object, b.object});
        return make_pending(
            [&] { return function(operands[0], operands[1], rtol, atol, equal_nan); });
      },
      "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8, "equal_nan"_a = false, doc);
}

nb::object operate(const Elementwise& function, nb::handle a, nb::handle b) {
  if (!is_operand(a) || !is_operand(b)) return nb::not_implemented();
  return apply_to<2>(function, {a, b});
}

void def_operator(TensorClass& tensor, const std::string& method, const Elementwise& function,
                  bool reflected) {
  const bool is_equality = method == "__eq__" || method == "__ne__";
  tensor.def(
      method.c_str(),
      [&function, reflected](nb::handle self, nb::handle other) {
        return reflected ? operate(function, other, self) : operate(function, self, other);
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
  const char* name;
  detail::Binary function;
  binaryfunc PyNumberMethods::* slot;  // That of ** takes three operands, and is left as it is.
};

#define PLICA_X(method, sign, name, slot) {method, sign "=", #name, plica::name, slot}
constexpr Arithmetic kArithmetic[] = {
    PLICA_X("add", "+", add, &PyNumberMethods::nb_add),
    PLICA_X("sub", "-", subtract, &PyNumberMethods::nb_subtract),
    PLICA_X("mul", "*", multiply, &PyNumberMethods::nb_multiply),
    PLICA_X("truediv", "/", divide, &PyNumberMethods::nb_true_divide),
    PLICA_X("floordiv", "//", floor_divide, &PyNumberMethods::nb_floor_divide),
    PLICA_X("mod", "%", remainder, &PyNumberMethods::nb_remainder),
    PLICA_X("pow", "**", pow, nullptr),
    PLICA_X("and", "&", bitwise_and, &PyNumberMethods::nb_and),
    PLICA_X("or", "|", bitwise_or, &PyNumberMethods::nb_or),
    PLICA_X("xor", "^", bitwise_xor, &PyNumberMethods::nb_xor),
    PLICA_X("lshift", "<<", bitwise_left_shift, &PyNumberMethods::nb_lshift),
    PLICA_X("rshift", ">>", bitwise_right_shift, &PyNumberMethods::nb_rshift),
};
#undef PLICA_X

// In the order of Py_LT to Py_GE.
constexpr std::pair<const char*, const char*> kComparisons[] = {
    {"__lt__", "less"},      {"__le__", "less_equal"}, {"__eq__", "equal"},
    {"__ne__", "not_equal"}, {"__gt__", "greater"},    {"__ge__", "greater_equal"}};

std::array<const Elementwise*, std::size(kArithmetic)> arithmetic_functions;
std::array<const Elementwise*, std::size(kComparisons)> comparison_functions;

template <std::size_t kRow>
PyObject* arithmetic_slot(PyObject* a, PyObject* b) noexcept {
  return in_slot([&] { return operate(*arithmetic_functions[kRow], a, b); });
}

PyObject* comparison_slot(PyObject* a, PyObject* b, int comparison) noexcept {
  return in_slot([&] { return operate(*comparison_functions[comparison], a, b); });
}

// Defining a method fills its slot with a function that looks the method up and dispatches the
// call. The methods stay, for the stubs and for those who call them by name.
template <std::size_t... kRows>
void fill_slots(std::index_sequence<kRows...> /*rows*/) {
  constexpr binaryfunc kSlots[] = {arithmetic_slot<kRows>...};
  for (const std::size_t row : {kRows...}) {
    if (const auto slot = kArithmetic[row].slot) tensor_type->tp_as_number->*slot = kSlots[row];
  }
  tensor_type->tp_richcompare = comparison_slot;
}

void def_in_place(TensorClass& tensor, const Arithmetic& row, const Elementwise& function) {
  const std::string method = fmt::format("__i{}__", row.method);
  tensor.def(
      method.c_str(),
      [&row, &function](nb::pointer_and_handle<Tensor> self, nb::handle other) -> nb::object {
        if (!is_operand(other)) return nb::not_implemented();
        const std::array objects = {self.h, other};
        std::array operands = operands_of(objects);
        settle_huge_integers(function, objects, operands);
        work_on(*self.p, [&] { detail::update(row.sign, row.function, *self.p, operands[1]); });
        return nb::borrow(self.h);
      },
      "other"_a.none(),
      nb::sig(fmt::format("def {}(self, other: plica._core.Tensor | numpy.typing.ArrayLike, /) -> "
                          "plica._core.Tensor",
                          method)
                  .c_str()));
}

void bind_operators(TensorClass& tensor) {
  for (std::size_t i = 0; i < std::size(kArithmetic); ++i) {
    const Arithmetic& row = kArithmetic[i];
    const Elementwise& function = *(arithmetic_functions[i] = function_named(row.name));
    def_operator(tensor, fmt::format("__{}__", row.method), function, false);
    def_operator(tensor, fmt::format("__r{}__", row.method), function, true);
    def_in_place(tensor, row, function);
  }
  for (const bool reflected : {false, true}) {
    tensor.def(
        reflected ? "__rdivmod__" : "__divmod__",
        [reflected, quotient = function_named("floor_divide"), rest = function_named("remainder")](
            nb::handle a, nb::handle b) -> nb::object {
          if (!is_operand(b)) return nb::not_implemented();
          if (reflected) std::swap(a, b);
          return nb::make_tuple(apply_to<2>(*quotient, {a, b}), apply_to<2>(*rest, {a, b}));
        },
        "other"_a.none());
  }
  for (std::size_t i = 0; i < std::size(kComparisons); ++i) {
    comparison_functions[i] = function_named(kComparisons[i].second);
    def_operator(tensor, kComparisons[i].first, *comparison_functions[i], false);
  }
  for (const auto& [method, name] : {std::pair("__neg__", "negative"),
                                     {"__pos__", "positive"},
                                     {"__abs__", "abs"},
                                     {"__invert__", "bitwise_invert"}}) {
    tensor.def(method, [function = function_named(name)](const Tensor& self) {
      return apply_to(*function, self);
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
  fill_slots(std::make_index_sequence<std::size(kArithmetic)>());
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
        DType type = result_type(types);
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
  for (const Elementwise& function : detail::elementwise_functions())
    def_function(module, function);
  module.def(
      "clip",
      [](TensorArg x, std::optional<TensorArg> min, std::optional<TensorArg> max) {
        const nb::object values = nb::cast(*x);
        const auto bound = [&](const std::optional<TensorArg>& given) {
          if (!given) return std::optional<TensorOrScalar>();
          TensorOrScalar operand = operand_of(given->object, std::array{nb::handle(values)});
          // An int beyond 64 bits bounds integers as the last one within them does.
          if (PyLong_Check(given->object.ptr()) && !is_whole(operand.number().dtype()) &&
              is_whole((*x).dtype())) {
            operand = operand.number().as<double>() < 0 ? Scalar(INT64_MIN) : Scalar(UINT64_MAX);
          }
          return std::optional(operand);
        };
        return make_pending([inner = nb::cast<Tensor>(values), low = bound(min),
                             high = bound(max)] { return clip(inner, low, high); });
      },
      "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
      R"(`x` within the bounds that are given, as a pending tensor.

>>> plica.clip([1, 5, 9], 2, 6).tolist()
[2, 5, 6]
)");
  module.def(
      "sigmoid", [](TensorArg x) { return new_pending([values = *x] { return sigmoid(values); }); },
      "x"_a, "1 / (1 + exp(-x)), element by element, as a pending tensor.");
  def_closeness(module, "isclose", isclose,
                "Whether each element of `a` is within `atol + rtol * abs(b)` of `b`.");
  def_closeness(module, "allclose", allclose, "Whether `isclose` holds for all elements.");
  bind_operators(tensor);
  bind_types(module);
}

}  // namespace plica::python
