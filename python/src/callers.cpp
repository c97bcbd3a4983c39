#include "callers.h"

#include <frameobject.h>
#include <nanobind/stl/string_view.h>

namespace plica::python {

namespace nb = nanobind;

CallSite CallSite::current() {
  PyFrameObject* const frame = PyEval_GetFrame();
  if (frame == nullptr) return {};
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
#if PY_VERSION_HEX >= 0x030B0000
  return {frame, code.ptr(), PyFrame_GetLasti(frame)};
#else
  return {frame, code.ptr(), frame->f_lasti};
#endif
}

bool is_called_from(std::string_view package) {
  static const nb::handle key = PyUnicode_InternFromString("__name__");
  PyObject* const globals = PyEval_GetGlobals();
  const nb::handle name = globals != nullptr ? PyDict_GetItem(globals, key.ptr()) : nullptr;
  std::string_view module;
  return name && nb::try_cast(name, module) && module.substr(0, module.find('.')) == package;
}

}  // namespace plica::python
