#include "buffers.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "exports.h"
#include "ndarray.h"
#include "owners.h"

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
  const std::shared_ptr<void> returned = exported_owner(view.obj);
  const auto share = [&](auto* data) {
    return from_memory(data, in_bytes ? uint8 : dtype, shape, strides,
                       returned ? returned : std::shared_ptr<void>(unchained(held), view.obj));
  };
  const Tensor tensor =
      view.readonly != 0 ? share(static_cast<const void*>(view.buf)) : share(view.buf);
  if (!returned && view.obj != nullptr) detail::set_sole_holder_test(tensor, is_out_of_reach);
  return in_bytes ? tensor.bitcast(dtype) : tensor;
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
  return Imported{byteswap(tensor), "its bytes are not in this machine's order"};
}

const char* buffer_format(DType dtype) {
  return std::ranges::find(kFormats, dtype, &Format::dtype)->code.data();
}

}  // namespace plica::python
