#include <nanobind/stl/vector.h>

#include <functional>

#include "bindings.h"

namespace plica::python {
namespace {

// Other types get their turn, as Python expects.
template <class Result, class Operation>
void def_operator(nb::class_<Dim>& dim, const std::string& name, const Operation& operation) {
  dim.def(
      name.c_str(),
      [operation](const Dim& self, DimArg other) -> Result {
        if (!nb::isinstance<Dim>(other.object) && !PyIndex_Check(other.object.ptr())) {
          return nb::borrow(Py_NotImplemented);
        }
        if constexpr (std::is_same_v<Result, DimObject>) {
          return to_size(operation(self, *other));
        } else {
          return nb::bool_(operation(self, *other));
        }
      },
      nb::arg().none());
}

template <class Operation>
void def_arithmetic(nb::class_<Dim>& dim, const std::string& name, const Operation& operation) {
  def_operator<DimObject>(dim, "__" + name + "__", operation);
  def_operator<DimObject>(dim, "__r" + name + "__",
                          [operation](const Dim& a, const Dim& b) { return operation(b, a); });
}

std::optional<Index> finite(Index bound) {
  return bound == Dim::kUnbounded || bound == -Dim::kUnbounded ? std::nullopt
                                                               : std::optional(bound);
}

}  // namespace

void bind_dim(nb::module_& module) {
  nb::class_<Dim> dim(module, "Dim", nb::is_final(),
                      R"(A size that is not known yet: a variable, or an expression of variables.

`min` and `max` are included, and None means no bound. `/` is the exact quotient. An expression that
comes to a constant is an int. A comparison is True only if the bounds prove it.

>>> n = plica.Dim("n", min=1, max=4096)
>>> (n + 1) * 2, n / 4 * 4, n - n, n > 0, n > 1
(2*n + 2, n, 0, True, False)
)");
  dim.def(
         "__init__",
         [](Dim* self, std::string_view name, std::optional<IntArg> min,
            std::optional<IntArg> max) {
           new (self) Dim(name, parsed(min).value_or(-Dim::kUnbounded),
                          parsed(max).value_or(Dim::kUnbounded));
         },
         "name"_a, "min"_a.none() = 0, "max"_a = nb::none())
      .def_prop_ro(
          "min", [](const Dim& self) { return finite(self.lower_bound()); },
          "A limit below the value, or None.")
      .def_prop_ro(
          "max", [](const Dim& self) { return finite(self.upper_bound()); },
          "A limit above the value, or None.")
      .def_prop_ro("variables", &Dim::variables, "The names of the variables, sorted.")
      .def(
          "substitute",
          [](const Dim& self, const nb::kwargs& sizes) {
            return to_size(self.substitute(sizes_of(sizes)));
          },
          nb::sig("def substitute(self, /, **sizes: int) -> int | plica._core.Dim"),
          "The expression with some variables given their values.")
      .def(
          "bind",
          [](const Dim& self, const nb::kwargs& sizes) { return self.bind(sizes_of(sizes)); },
          nb::sig("def bind(self, /, **sizes: int) -> int"),
          "The value. Raises ValueError if a size is missing, out of bounds or does not divide.")
      .def("__neg__", [](const Dim& self) { return to_size(-self); })
      .def("__bool__",
           [](const Dim& self) {
             if (self > 0 || self < 0) return true;
             throw ValueError(fmt::format(
                 "bool: {} may or may not be 0; compare it, or bind it first", to_string(self)));
           })
      .def(
          "__eq__",
          [](const Dim& self, nb::handle other) {
            return nb::isinstance<Dim>(other) && self == nb::cast<Dim>(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Dim& self) { return nb::hash(nb::cast(to_string(self))); })
      .def("__repr__", [](const Dim& self) { return to_string(self); });

  def_arithmetic(dim, "add", std::plus<>());
  def_arithmetic(dim, "sub", std::minus<>());
  def_arithmetic(dim, "mul", std::multiplies<>());
  def_arithmetic(dim, "truediv", std::divides<>());
  def_arithmetic(dim, "floordiv", [](const Dim& a, const Dim& b) { return floor_div(a, b); });
  def_arithmetic(dim, "mod", std::modulus<>());
  using Truth = nb::typed<nb::object, bool>;
  def_operator<Truth>(dim, "__lt__", std::less<>());
  def_operator<Truth>(dim, "__le__", std::less_equal<>());
  def_operator<Truth>(dim, "__gt__", std::greater<>());
  def_operator<Truth>(dim, "__ge__", std::greater_equal<>());
}

}  // namespace plica::python
