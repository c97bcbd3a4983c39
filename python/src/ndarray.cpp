#include "ndarray.h"

#include <plica/builders.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "owners.h"

namespace plica::python {
namespace {

namespace nb = nanobind;

// The first fields of a type and of an array, which NumPy's binary interface fixes for versions 1
// and 2. Declaring them here lets plica build, and be imported, without NumPy.
struct NumpyType {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char code;
  char byte_order;
  char unused;
  int number;
};

struct NumpyArray {
  PyObject head;
  char* data;
  int ndim;
  const Py_ssize_t* shape;
  const Py_ssize_t* strides;
  PyObject* base;
  const NumpyType* type;
  int flags;
};

constexpr int kOwnsData = 0x4;
constexpr int kWritable = 0x400;

// By NumPy's numbers, up to `long double`.
constexpr DType kByNumber[] = {bool_, int8,   uint8, int16,  uint16,  int32,  uint32,
                               int64, uint64, int64, uint64, float32, float64};
constexpr int kHalfNumber = 23;

const NumpyArray& fields_of(nb::handle array) {
  return *reinterpret_cast<const NumpyArray*>(array.ptr());
}

void let_go(PyObject* array) {
  release_in_python([=] { Py_DECREF(array); });
}

// Another thread may be running. It can trade a weak reference for a strong one or the reverse, so
// the count is read on both sides of the list of those.
bool has_one_reference(PyObject* object) {
#ifdef Py_GIL_DISABLED
  // The count is split between threads, and its parts cannot be read at one moment.
  return false;
#else
  const auto is_one = [&] { return __atomic_load_n(&object->ob_refcnt, __ATOMIC_ACQUIRE) == 1; };
  const Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
  auto** const weak = reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + offset);
  return is_one() && (offset == 0 || __atomic_load_n(weak, __ATOMIC_ACQUIRE) == nullptr) &&
         is_one();
#endif
}

}  // namespace

bool is_exactly_ndarray(nb::handle object) {
  static std::atomic<const PyTypeObject*> known = nullptr;
  const PyTypeObject* const type = Py_TYPE(object.ptr());
  if (type == known) return true;
  // A class that is written in Python can take any name.
  if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0 ||
      std::strcmp(type->tp_name, "numpy.ndarray") != 0) {
    return false;
  }
  known = type;
  return true;
}

bool is_numpy_scalar(nb::handle object) {
  static std::atomic<PyTypeObject*> generic = nullptr;  // It lives as long as the process.
  if (generic == nullptr) {
    generic = reinterpret_cast<PyTypeObject*>(nb::module_::import_("numpy").attr("generic").ptr());
  }
  return PyObject_TypeCheck(object.ptr(), generic.load()) != 0;
}

nb::handle base_of(nb::handle array) { return fields_of(array).base; }

bool is_held_once(nb::handle object) {
  for (; is_exactly_ndarray(object); object = base_of(object)) {
    if (!has_one_reference(object.ptr())) return false;
    if (!base_of(object)) return (fields_of(object).flags & kOwnsData) != 0;
  }
  return (PyByteArray_CheckExact(object.ptr()) || PyBytes_CheckExact(object.ptr())) &&
         has_one_reference(object.ptr());
}

bool is_out_of_reach(const void* object) {
  auto* const raw = static_cast<PyObject*>(const_cast<void*>(object));
  return PyBytes_CheckExact(raw) || is_held_once(raw);
}

std::optional<Tensor> share_ordinary_ndarray(nb::handle array) {
  if (!is_exactly_ndarray(array)) return std::nullopt;
  const NumpyArray& fields = fields_of(array);
  const int number = fields.type->number;
  // The sign of the flags marks a broadcast that only claims to be writable.
  if (number < 0 || (number >= std::ssize(kByNumber) && number != kHalfNumber) ||
      (fields.type->byte_order != '=' && fields.type->byte_order != '|') || fields.flags < 0) {
    return std::nullopt;
  }
  // Memory that no array owns may be a tensor's, and needs an owner that does not pile up.
  for (PyObject* base = fields.base; base != nullptr; base = fields_of(base).base) {
    if (!is_exactly_ndarray(base)) return std::nullopt;
  }
  const DType dtype = number == kHalfNumber ? float16 : kByNumber[number];
  const int shift = std::countr_zero(static_cast<unsigned>(itemsize(dtype)));
  Strides strides;
  for (const Py_ssize_t stride : std::span(fields.strides, fields.ndim)) {
    if ((stride & (itemsize(dtype) - 1)) != 0) return std::nullopt;
    strides.push_back(stride >> shift);
  }
  const auto share = [&](auto* data) {
    return from_memory(data, dtype, std::span(fields.shape, fields.ndim), strides,
                       std::shared_ptr<void>(array.inc_ref().ptr(), let_go));
  };
  std::optional<Tensor> tensor = (fields.flags & kWritable) != 0
                                     ? share(static_cast<void*>(fields.data))
                                     : share(static_cast<const void*>(fields.data));
  detail::set_sole_holder_test(*tensor, is_out_of_reach);
  return tensor;
}

}  // namespace plica::python
