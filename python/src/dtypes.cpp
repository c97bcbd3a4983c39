#include "dtypes.h"

#include <array>

#include "bindings.h"

namespace plica::python {
namespace {

std::array<nb::handle, std::size(kDTypes)> dtype_objects;  // They live as long as the process.

bool equals(const DTypeObject& self, nb::handle other) {
  try {
    return !other.is_none() && *DTypeArg{other} == self.dtype;
  } catch (const std::exception&) {
    return false;  // It names no type of plica's.
  }
}

// A Dask array of tensors has plica's type but NumPy's functions. Unless that type passes for
// NumPy's own, `np.isdtype` denies that it is a float, and so xarray does not skip NaN.
PyObject* apparent_class(PyObject* self, void* /*closure*/) noexcept {
  try {
    if (nb::inst_ready(self) && is_numpy_type(nb::inst_ptr<DTypeObject>(self)->dtype))
      return numpy_dtype(nb::inst_ptr<DTypeObject>(self)->dtype).type().inc_ref().ptr();
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  } catch (const std::exception&) {
    return PyErr_NoMemory();
  }
  return nb::handle(self).type().inc_ref().ptr();
}

PyGetSetDef dtype_getters[] = {{"__class__", apparent_class, nullptr, nullptr, nullptr}, {}};
PyType_Slot dtype_slots[] = {{Py_tp_getset, dtype_getters}, {0, nullptr}};

}  // namespace

nb::module_ numpy() { return nb::module_::import_("numpy"); }

nb::typed<nb::object, DTypeObject> to_python(DType dtype) {
  return nb::borrow(dtype_objects[static_cast<int>(dtype)]);
}

DType bits_of(DType dtype) { return itemsize(dtype) == 1 ? uint8 : uint16; }

nb::object numpy_dtype(DType dtype) {
  const std::string text(name(dtype));
  if (is_numpy_type(dtype)) return numpy().attr("dtype")(text);
  try {
    return numpy().attr("dtype")(nb::module_::import_("ml_dtypes").attr(text.c_str()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    throw TypeError(
        fmt::format("NumPy has no {}; run `pip install ml_dtypes`, or use astype(float32)", text));
  }
}

DType DTypeArgParser::parse(nb::handle object) {
  if (object.type().is(dtype_objects[0].type()) && nb::inst_ready(object))
    return nb::inst_ptr<DTypeObject>(object)->dtype;
  std::string_view text;
  if (nb::try_cast(object, text)) {
    for (const DType dtype : kDTypes) {
      if (name(dtype) == text) return dtype;
    }
  }
  if (type_of(object) == "torch.dtype") {
    return parse_dtype(nb::str(object).c_str() + std::string_view("torch.").size());
  }
  const nb::object type = numpy().attr("dtype")(object);
  if (!nb::bool_(type.attr("isnative"))) {
    throw TypeError(
        fmt::format("plica holds only this machine's byte order, not {}", nb::str(type).c_str()));
  }
  return parse_dtype(nb::cast<std::string>(type.attr("name")));
}

void bind_dtypes(nb::module_& module) {
  nb::class_<DTypeObject>(module, "DType", nb::is_final(), nb::type_slots(dtype_slots),
                          R"(An element type, such as `plica.float32`.

It equals NumPy's type of that name, and any function that takes one also takes those.

>>> plica.zeros(3, "int16").dtype
plica.int16
>>> plica.int16 == np.int16
True
)")
      .def_prop_ro("name", [](const DTypeObject& self) { return name(self.dtype); })
      .def_prop_ro("itemsize", [](const DTypeObject& self) { return itemsize(self.dtype); })
      .def_prop_ro(
          "kind",
          [](const DTypeObject& self) {
            return std::string(1, "biufc"[static_cast<int>(kind(self.dtype))]);
          },
          "NumPy's letter: b, i, u, f or c.")
      .def_prop_ro(
          "type",
          [](const DTypeObject& self) -> nb::object {
            return numpy_dtype(self.dtype).attr("type");
          },
          nb::sig("def type(self, /) -> typing.Any"), "NumPy's class of such scalars.")
      .def_prop_ro(
          "dtype", [](const DTypeObject& self) { return numpy_dtype(self.dtype); },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any]"),
          "NumPy's dtype, through which NumPy's functions take this object.")
      .def("__getattr__",
           [](const DTypeObject& self, const nb::str& attribute) {
             // With a shape beside its `dtype`, it would pass for an array.
             const std::string_view text = attribute.c_str();
             if (!is_numpy_type(self.dtype) || text.starts_with('_') || text == "shape" ||
                 text == "ndim") {
               throw nb::attribute_error(
                   fmt::format("plica.{} has no {}", name(self.dtype), text).c_str());
             }
             return nb::getattr(numpy_dtype(self.dtype), attribute);
           })
      .def("__eq__", equals, "other"_a.none())
      .def("__hash__",
           [](const DTypeObject& self) {
             return nb::hash(is_numpy_type(self.dtype) ? numpy_dtype(self.dtype)
                                                       : nb::cast(name(self.dtype)));
           })
      .def("__str__", [](const DTypeObject& self) { return name(self.dtype); })
      .def("__repr__",
           [](const DTypeObject& self) { return fmt::format("plica.{}", name(self.dtype)); })
      .def("__reduce__", [](const DTypeObject& self) {
        return nb::make_tuple(nb::module_::import_("plica._pickle").attr("load_dtype"),
                              nb::make_tuple(name(self.dtype)));
      });
  for (const DType dtype : kDTypes) {
    dtype_objects[static_cast<int>(dtype)] = nb::cast(DTypeObject{dtype}).release();
    // A constant called bool would hide the built-in type in the stubs, so the package renames it.
    module.attr(dtype == bool_ ? "_bool" : std::string(name(dtype)).c_str()) = to_python(dtype);
  }
}

}  // namespace plica::python
