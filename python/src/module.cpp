#include <plica/detail/dlpack.h>

#include "bindings.h"

namespace plica::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* axis_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const AxisError& error) {
    PyErr_SetString(static_cast<PyObject*>(axis_error), error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const OverflowError& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
  } catch (const MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const OSError& error) {
    // From the code, Python picks the subclass, such as FileNotFoundError.
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code(), error.what()).ptr());
  } catch (const DeviceError& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  } catch (const detail::dlpack::Refusal& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

void bind_errors(nb::module_& module) {
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_IndexError));
  PyObject* const axis_error = PyErr_NewExceptionWithDoc(
      "plica._core.AxisError",
      "An axis that the tensor lacks. As in NumPy, it is a ValueError and an IndexError.",
      bases.ptr(), nullptr);
  module.attr("AxisError") = nb::handle(axis_error);
  nb::register_exception_translator(raise_in_python, axis_error);
}

// nanobind's types of function are immutable to Python. They are this module's own, since it has a
// domain of its own.
void give_signature(nb::handle function, nb::handle descriptor) {
  PyTypeObject* const type = Py_TYPE(function.ptr());
  nb::borrow<nb::dict>(type->tp_dict)["__signature__"] = descriptor;
  PyType_Modified(type);
}

}  // namespace
}  // namespace plica::python

NB_MODULE(_core, module) {
  using namespace plica::python;
  // The element types live until the process ends, as may a daemon thread's tensors.
  nb::set_leak_warnings(false);
  module.def("_version", plica::version);
  module.def("_give_signature", give_signature);
  bind_errors(module);
  bind_dtypes(module);
  bind_devices(module);
  bind_dim(module);
  bind_layouts(module);
  TensorClass tensor = bind_tensor(module);
  bind_moves(module, tensor);
  bind_protocols(tensor);
  bind_exports(module, tensor);
  bind_elementwise(module, tensor);
  bind_reductions(module, tensor);
  bind_products(module, tensor);
  bind_selection(module, tensor);
  bind_sorting(module);
  bind_statistics(module);
  bind_pickle(module, tensor);
  bind_dlpack(module, tensor);
  bind_builders(module);
  bind_transforms(module);
  bind_splices(module);
  bind_numpy_methods(module, tensor);
  bind_transform_pickles(module);
  bind_drawing(module);
  bind_scheduling(module);
  bind_files(module);
}
