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
  return (fields.flags & kWritable) != 0 ? share(static_cast<void*>(fields.data))
                                         : share(static_cast<const void*>(fields.data));
}

}  // namespace plica::python
