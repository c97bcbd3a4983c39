#include "buffers.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/checked.h"
#include "base/fail.h"
#include "dtypes.h"
#include "gil.h"
#include "ndarray.h"
#include "owners.h"
#include "tensor.h"
#include "tensor/byte_order.h"

namespace plica::python {
namespace {

static_assert(sizeof(Py_ssize_t) == sizeof(Index) && sizeof(long) == sizeof(Index));

struct Format {
  std::string_view code;
  DType dtype;
};

constexpr Format kFormats[] = {
    {"?", bool_},
    {"b", int8},
    {"h", int16},
    {"i", int32},
    {"l", int64},
    {"B", uint8},
    {"H", uint16},
    {"I", uint32},
    {"L", uint64},
    {"e", float16},
    {"f", float32},
    {"d", float64},
    {"Zf", complex64},
    {"Zd", complex128},
    // These are only read. An integer's size is the buffer's, whatever the letter.
    {"q", int64},
    {"n", int64},
    {"Q", uint64},
    {"N", uint64},

    {"F", complex64},
    {"D", complex128},
};

std::optional<DType> dtype_from(std::string_view code, Index size) {
  const Format* const format = std::ranges::find(kFormats, code, &Format::code);
  if (format == std::end(kFormats)) return std::nullopt;
  for (const Format& each : kFormats) {
    if (kind(each.dtype) == kind(format->dtype) && itemsize(each.dtype) == size) return each.dtype;
  }
  return std::nullopt;
}

struct HeldBuffer {
  HeldBuffer() = default;
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;
  ~HeldBuffer() {
    if (view.obj != nullptr) release_in_python([&] { PyBuffer_Release(&view); });
  }

  Py_buffer view{};
};

struct Export {
  SharedMemory memory;
  Shape shape;
};

// An array that NumPy made of a tensor needs only that tensor's owner, so a loop of round trips
// does not pile up arrays.
std::shared_ptr<void> owner_of(const std::shared_ptr<HeldBuffer>& held) {
  nb::object base = nb::borrow(held->view.obj);
  while (base && is_exactly_ndarray(base)) base = base.attr("base");
  if (base && PyMemoryView_Check(base.ptr()) &&
      nb::isinstance<Tensor>(nb::getattr(base, "obj", nb::none()))) {
    return static_cast<const Export*>(PyMemoryView_GET_BUFFER(base.ptr())->internal)->memory.owner;
  }
  return unchained(held);
}

// Strides that are no multiple of the element, as in a field of records, are shared as bytes.
Tensor share_buffer(const std::shared_ptr<HeldBuffer>& held, DType dtype) {
  const Py_buffer& view = held->view;
  Shape shape = std::span(view.shape, view.ndim);
  Strides strides;
  bool in_bytes = false;
  for (int i = 0; view.strides != nullptr && i < view.ndim; ++i) {
    strides.push_back(view.strides[i]);
    in_bytes |= shape[i] > 1 && strides[i] % view.itemsize != 0;
  }
  if (in_bytes) {
    shape.push_back(view.itemsize);
    strides.push_back(1);
  } else {
    for (Index& stride : strides) stride /= view.itemsize;
  }
  const auto share = [&](auto* data) {
    return from_memory(data, in_bytes ? uint8 : dtype, shape, strides, owner_of(held));
  };
  const Tensor tensor =
      view.readonly != 0 ? share(static_cast<const void*>(view.buf)) : share(view.buf);
  return in_bytes ? tensor.bitcast(dtype) : tensor;
}

void check_exportable(const Tensor& tensor, int flags) {
  const auto asks = [&](int flag) { return (flags & flag) == flag; };
  const bool rows = tensor.layout().top().is_contiguous(Order::C);
  const bool columns = tensor.layout().top().is_contiguous(Order::F);
  if (!is_numpy_type(tensor.dtype())) {
    fail("buffers have no format for {}; use bitcast or astype", name(tensor.dtype()));
  }
  // Refusing sends NumPy to __array__, which knows whether its caller allows a copy.
  if (!tensor.can_share()) fail("{}", why_not_shared(tensor));
  if (((!asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS)) && !rows) ||
      (asks(PyBUF_F_CONTIGUOUS) && !columns) || (asks(PyBUF_ANY_CONTIGUOUS) && !rows && !columns)) {
    fail("the tensor is not contiguous in the order asked for; call contiguous() first");
  }
  if (asks(PyBUF_WRITABLE) && !tensor.is_writable())
    fail("the tensor is not writable; call copy() first");
}

void fill_buffer(const Tensor& tensor, Py_buffer& view, int flags) {
  check_exportable(tensor, flags);
  view.itemsize = itemsize(tensor.dtype());
  view.len = checked_mul("buffer", tensor.size(), view.itemsize);
  auto held = std::make_unique<Export>(
      write_to(tensor, [&] { return Export{tensor.share(true), tensor.shape()}; }));
  for (Index& stride : held->memory.strides) {
    // Only an axis that is never stepped can overflow.
    if (__builtin_mul_overflow(stride, view.itemsize, &stride)) stride = 0;
  }
  const bool shaped = (flags & PyBUF_ND) == PyBUF_ND;
  const char* const format =
      std::ranges::find(kFormats, tensor.dtype(), &Format::dtype)->code.data();
  view.buf = held->memory.data;
  view.readonly = held->memory.writable ? 0 : 1;
  view.format = (flags & PyBUF_FORMAT) != 0 ? const_cast<char*>(format) : nullptr;
  view.ndim = shaped ? tensor.ndim() : 1;
  view.shape = shaped ? reinterpret_cast<Py_ssize_t*>(held->shape.data()) : nullptr;
  view.strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES
                     ? reinterpret_cast<Py_ssize_t*>(held->memory.strides.data())
                     : nullptr;
  view.suboffsets = nullptr;
  view.internal = held.release();
}

}  // namespace

std::optional<Imported> import_buffer(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return std::nullopt;
  const auto held = std::make_shared<HeldBuffer>();
  if (PyObject_GetBuffer(object.ptr(), &held->view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    held->view.obj = nullptr;
    return std::nullopt;
  }
  std::string_view code = held->view.format != nullptr ? held->view.format : "B";
  const bool swapped =
      code.find_first_of(std::endian::native == std::endian::little ? ">!" : "<") == 0;
  if (code.find_first_of("@^=<>!") == 0) code.remove_prefix(1);
  const std::optional<DType> dtype = dtype_from(code, held->view.itemsize);
  if (!dtype) return std::nullopt;

  const Tensor tensor = share_buffer(held, *dtype);
  if (!swapped || itemsize(*dtype) == 1) return Imported{tensor};
  return Imported{with_bytes_swapped(tensor), "its bytes are not in this machine's order"};
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  view->obj = nullptr;
  try {
    if (!nb::inst_ready(self)) fail("the tensor was never initialised");
    fill_buffer(*nb::inst_ptr<Tensor>(self), *view, flags);
  } catch (const std::exception& error) {
    const bool memory = dynamic_cast<const MemoryError*>(&error) != nullptr;
    PyErr_SetString(memory ? PyExc_MemoryError : PyExc_BufferError, error.what());
    return -1;
  }
  view->obj = Py_NewRef(self);
  return 0;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) noexcept {
  delete static_cast<Export*>(view->internal);
}

}  // namespace plica::python
