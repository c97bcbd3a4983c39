// What makes a tensor behave like a Python sequence, a number and an array.
#include "base/fail.h"
#include "bindings.h"
#include "dtypes.h"
#include "gil.h"
#include "imports.h"
#include "tensor.h"
#include "tensor/print.h"

namespace plica::python {
namespace {

Index length(const Tensor& self) {
  if (self.ndim() == 0) fail<TypeError>("a tensor of shape () has no length; use item()");
  return self.dim(0);
}

nb::object item(const Tensor& self) {
  return to_python(work_on(self, [&] { return self.item(); }));
}

nb::object number(const Tensor& self, PyTypeObject& type) {
  if (self.size() != 1) {
    fail<TypeError>("only one element converts to {}, but the shape is {}", type.tp_name,
                    to_string(self.shape()));
  }
  return nb::handle(reinterpret_cast<PyObject*>(&type))(item(self));
}

nb::object as_index(const Tensor& self) {
  if (self.ndim() > 0 ||
      (kind(self.dtype()) != Kind::Signed && kind(self.dtype()) != Kind::Unsigned)) {
    fail<TypeError>("only an integer of shape () is an index, not {} {}", name(self.dtype()),
                    to_string(self.shape()));
  }
  return item(self);
}

nb::object to_numpy(const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
  const bool shareable = self.can_share();
  if (copy == false && !shareable) fail("asarray: copy=False, but {}", why_not_shared(self));
  const Tensor memory = copy == true || !shareable ? host_copy(self) : self;
  const DType type = self.dtype();
  const nb::object exporter =
      nb::cast(is_numpy_type(type) ? memory : memory.bitcast(bits_of(type)));
  const nb::object view = nb::steal(PyMemoryView_FromObject(exporter.ptr()));
  if (!view) throw nb::python_error();
  nb::object array = numpy().attr("asarray")(view);
  if (!is_numpy_type(type)) array = array.attr("view")(numpy_dtype(type));
  // A write to a copy that nobody asked for would silently miss the tensor.
  if (!shareable && copy != true) array.attr("setflags")("write"_a = false);
  if (dtype.is_none()) return array;
  return numpy().attr("asarray")(array, dtype, "copy"_a = copy == false ? copy : std::nullopt);
}

nb::object to_list(const Tensor& self) {
  return to_numpy(is_numpy_type(self.dtype()) ? self : self.astype(float32), nb::none(), true)
      .attr("tolist")();
}

// Lets NumPy answer a question, which leaves a pending tensor pending. Without this, `t[0] == 3`
// would compare identities, and always be false.
nb::object ask_numpy(const char* method, const Tensor& self, nb::handle other) {
  const Tensor values = self.is_pending() ? work_on(self, [&] { return self.copy(); }) : self;
  return to_numpy(values, nb::none(), std::nullopt).attr(method)(other);
}

nb::object compare(const char* comparison, const Tensor& self, nb::handle other) {
  const nb::object operand = nb::hasattr(other, "__dlpack__")
                                 ? to_numpy(*TensorArg{other}, nb::none(), std::nullopt)
                                 : nb::borrow(other);
  nb::object result = ask_numpy(comparison, self, operand);
  return result.is(nb::not_implemented()) ? result : nb::cast(*TensorArg{result});
}

bool truth(const Tensor& self) {
  if (self.size() != 1) {
    fail("the truth of shape {} is ambiguous; use numpy.any or numpy.all", to_string(self.shape()));
  }
  return static_cast<bool>(nb::bool_(item(self)));
}

}  // namespace

void bind_protocols(TensorClass& tensor) {
  tensor.def("__len__", length)
      .def("__iter__",
           [](nb::pointer_and_handle<Tensor> self) {
             length(*self.p);
             return nb::steal<nb::typed<nb::iterator, Tensor>>(PySeqIter_New(self.h.ptr()));
           })
      .def(
          "__getitem__", [](const Tensor& self, KeyArg key) { return self.index(*key); },
          "key"_a.none())
      .def(
          "__setitem__",
          [](const Tensor& self, KeyArg key, TensorArg values) {
            assign(self.index(*key), values.object);
          },
          "key"_a.none(), "values"_a.none())
      .def("__contains__",
           [](const Tensor& self, nb::handle value) {
             return nb::cast<bool>(ask_numpy("__contains__", self, value));
           })
      .def(
          "__eq__",
          [](const Tensor& self, nb::handle other) { return compare("__eq__", self, other); },
          "other"_a.none(), nb::sig("def __eq__(self, other: object) -> typing.Any"))
      .def(
          "__ne__",
          [](const Tensor& self, nb::handle other) { return compare("__ne__", self, other); },
          "other"_a.none(), nb::sig("def __ne__(self, other: object) -> typing.Any"))
      .def("__bool__", truth)
      .def("__int__", [](const Tensor& self) { return nb::int_(number(self, PyLong_Type)); })
      .def("__float__", [](const Tensor& self) { return nb::float_(number(self, PyFloat_Type)); })
      .def(
          "__complex__", [](const Tensor& self) { return number(self, PyComplex_Type); },
          nb::sig("def __complex__(self) -> complex"))
      .def("__index__", [](const Tensor& self) { return nb::int_(as_index(self)); })
      .def("__str__",
           [](const Tensor& self) { return work_on(self, [&] { return to_string(self); }); })
      .def("__repr__", [](const Tensor& self) { return work_on(self, [&] { return repr(self); }); })
      .def("__format__",
           [](const Tensor& self, const nb::str& format) {
             const nb::object shown = self.ndim() == 0 ? item(self) : nb::cast(to_string(self));
             return nb::str(shown.attr("__format__")(format));
           })
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: numpy.typing.DTypeLike | None = None, copy: bool | "
                   "None = None) "
                   "-> numpy.typing.NDArray[typing.Any]"))
      .def("item", item, nb::sig("def item(self) -> typing.Any"),
           R"(The only element, as a Python number.

>>> plica.arange(5)[-1].item()
4
)")
      .def("tolist", to_list, nb::sig("def tolist(self) -> typing.Any"),
           "The elements as nested lists of Python numbers.");
  tensor.attr("__hash__") = nb::none();
}

}  // namespace plica::python
