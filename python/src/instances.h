// Python's tensors, reached without nanobind's look-up of types and its dispatch of calls, for the
// operations that a program makes most often.
#pragma once

#include <exception>
#include <new>

#include "arguments.h"

namespace plica::python {

// The class is final, and lives as long as the process.
inline PyTypeObject* tensor_type = nullptr;

// Null unless `object` is a tensor.
inline const Tensor* tensor_in(nb::handle object) {
  const bool is_tensor = Py_TYPE(object.ptr()) == tensor_type && nb::inst_ready(object);
  return is_tensor ? nb::inst_ptr<Tensor>(object) : nullptr;
}

// Calls `use` with the argument as a tensor, which is not copied if it is one.
template <class Use>
auto with_tensor(TensorArg argument, const Use& use) {
  const Tensor* const tensor = tensor_in(argument.object);
  return tensor != nullptr ? use(*tensor) : use(*argument);
}

using TensorObject = nb::typed<nb::object, Tensor>;

// What `make` returns, made in its place within a new object.
template <class Make>
TensorObject new_tensor(const Make& make) {
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(tensor_type));
  new (nb::inst_ptr<Tensor>(object)) Tensor(make());
  nb::inst_mark_ready(object);
  return object;
}

// Runs `work` for a slot of a type, which Python calls directly. An error is thrown again from a
// function of nanobind's, so that it is translated like all others.
template <class Work>
PyObject* in_slot(const Work& work) noexcept {
  try {
    return work().release().ptr();
  } catch (...) {
    const auto rethrow = [thrown = std::current_exception()] { std::rethrow_exception(thrown); };
    return PyObject_CallNoArgs(nb::cpp_function(rethrow).ptr());
  }
}

}  // namespace plica::python
