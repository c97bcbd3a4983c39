// What makes a tensor behave like a Python sequence, a number and an array.
#include <plica/detail/text.h>

#include <algorithm>

#include "bindings.h"
#include "gil.h"
#include "shuffles.h"

namespace plica::python {
namespace {

Index length(const Tensor& self) {
  if (self.ndim() == 0) throw TypeError("a tensor of shape () has no length; use item()");
  return self.dim(0);
}

nb::object item(const Tensor& self) {
  return to_python(work_on(self, [&] { return self.item(); }));
}

nb::object number(const Tensor& self, PyTypeObject& type) {
  if (self.size() != 1) {
    throw TypeError(fmt::format("only one element converts to {}, but the shape is {}",
                                type.tp_name, to_string(self.shape())));
  }
  return nb::handle(reinterpret_cast<PyObject*>(&type))(item(self));
}

nb::object as_index(const Tensor& self) {
  if (self.ndim() > 0 || !is_integer(self.dtype())) {
    throw TypeError(fmt::format("only an integer of shape () is an index, not {} {}",
                                name(self.dtype()), to_string(self.shape())));
  }
  return item(self);
}

nb::object dispatcher(const char* name) {
  return nb::module_::import_("plica._dispatch").attr(name);
}

nb::object array_namespace(const Tensor& /*self*/, std::optional<std::string_view> version) {
  constexpr std::string_view kKnown[] = {"2021.12", "2022.12", "2023.12", "2024.12", "2025.12"};
  if (version && std::ranges::count(kKnown, *version) == 0) {
    throw ValueError(
        fmt::format("__array_namespace__: there is no version {}; use 2025.12 or an earlier one",
                    detail::in_quotes(*version)));
  }
  return nb::module_::import_("plica");
}

bool truth(const Tensor& self) {
  if (self.size() != 1) {
    throw ValueError(fmt::format("the truth of shape {} is ambiguous; use any() or all()",
                                 to_string(self.shape())));
  }
  return static_cast<bool>(nb::bool_(item(self)));
}

}  // namespace

void bind_protocols(TensorClass& tensor) {
  tensor
      .def("__len__",
           [](const Tensor& self) {
             shuffles::note_length(self);
             return length(self);
           })
      .def("__iter__",
           [](nb::pointer_and_handle<Tensor> self) {
             length(*self.p);
             return nb::steal<nb::typed<nb::iterator, Tensor>>(PySeqIter_New(self.h.ptr()));
           })
      .def("__contains__",
           [](nb::handle self, nb::handle value) {
             const nb::object same = self.attr("__eq__")(value);
             return !same.is(nb::not_implemented()) &&
                    truth(make_pending([values = nb::cast<Tensor>(same)] { return any(values); }));
           })
      .def(
          "__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none(),
          nb::sig("def __array_namespace__(self, *, api_version: str | None = None) -> typing.Any"))
      .def(
          "__array_ufunc__",
          [](const Tensor& /*self*/, nb::handle ufunc, nb::handle method, const nb::args& inputs,
             const nb::kwargs& keywords) {
            return dispatcher("array_ufunc")(ufunc, method, inputs, keywords);
          },
          nb::sig(
              "def __array_ufunc__(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any"))
      .def("__array_function__",
           [](const Tensor& /*self*/, nb::handle function, nb::handle /*types*/,
              nb::handle arguments, nb::handle keywords) {
             return dispatcher("array_function")(function, arguments, keywords);
           })
      .def("__bool__", truth)
      .def("__int__", [](const Tensor& self) { return nb::int_(number(self, PyLong_Type)); })
      .def("__float__", [](const Tensor& self) { return nb::float_(number(self, PyFloat_Type)); })
      .def(
          "__complex__", [](const Tensor& self) { return number(self, PyComplex_Type); },
          nb::sig("def __complex__(self) -> complex"))
      .def("__index__", [](const Tensor& self) { return nb::int_(as_index(self)); })
      .def(
          "__round__",
          [](const Tensor& self, nb::handle digits) {
            if (self.size() != 1) {
              throw TypeError(fmt::format("round: shape {} is not one number; use plica.round",
                                          to_string(self.shape())));
            }
            return nb::module_::import_("builtins").attr("round")(item(self), digits);
          },
          "ndigits"_a = nb::none(),
          nb::sig("def __round__(self, ndigits: int | None = None, /) -> typing.Any"))
      .def("__str__",
           [](const Tensor& self) { return work_on(self, [&] { return to_string(self); }); })
      .def("__repr__",
           [](const Tensor& self) { return work_on(self, [&] { return detail::repr(self); }); })
      .def("__format__",
           [](const Tensor& self, const nb::str& format) {
             const nb::object shown = self.ndim() == 0 ? item(self) : nb::cast(to_string(self));
             return nb::str(shown.attr("__format__")(format));
           })
      .def("item", item, nb::sig("def item(self) -> typing.Any"),
           R"(The only element, as a Python number.

>>> plica.arange(5)[-1].item()
4
)");
}

}  // namespace plica::python
