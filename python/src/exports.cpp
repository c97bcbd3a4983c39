// Tensor has no buffer protocol itself, because `torch.asarray` reads any buffer as flat float32.
#include "exports.h"

#include <plica/detail/checked.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "bindings.h"
#include "buffers.h"
#include "callers.h"
#include "dtypes.h"
#include "gil.h"
#include "ndarray.h"
#include "tensor.h"

namespace plica::python {
namespace {

// The object beneath a memoryview or an array. It keeps the memory for as long as they keep it.
struct Memory {
  // Until the first request, so that a mere look at `__array_interface__` computes nothing.
  std::optional<Tensor> awaited;
  bool copies = false;
  SharedMemory shared;
  // The buffer, which begins `offset` bytes before the tensor's first element.
  DType dtype = uint8;
  Shape shape;
  Strides strides;  // In bytes.
  Index offset = 0;
  // The owner of the tensor's memory, if that is a `Returned`.
  std::shared_ptr<void> returned = nullptr;
  // NumPy drops the error of a writable request, even Ctrl-C, and asks again. It gets it then.
  nb::object failure = {};
};

// Marks the owner of memory that left plica and came back. Each export holds its tensor's owner, so
// one that comes back again takes this same owner, or a loop of round trips would pile them up.
struct Returned {
  std::shared_ptr<void> first_export;
  void operator()(void* /*same*/) { first_export.reset(); }
};

Strides in_bytes(Strides strides, DType dtype) {
  for (Index& stride : strides) {
    // Only an axis that is never stepped can overflow.
    if (__builtin_mul_overflow(stride, itemsize(dtype), &stride)) stride = 0;
  }
  return strides;
}

void fetch(Memory& memory) {
  if (!memory.awaited) return;
  Tensor tensor = *memory.awaited;
  if (memory.copies) tensor = copy_on(Device(), tensor);
  // A write to a copy that nobody asked for would silently miss the tensor.
  SharedMemory shared = work_on(tensor, [&] { return tensor.share(!memory.copies); });
  std::shared_ptr<void> owner = tensor.share().owner;
  if (!std::exchange(memory.awaited, std::nullopt)) return;  // Another thread came first.
  memory.shared = std::move(shared);
  if (std::get_deleter<Returned>(owner) != nullptr) memory.returned = std::move(owner);
}

void fill_buffer(Memory& memory, Py_buffer& view, int flags) {
  static_assert(sizeof(Py_ssize_t) == sizeof(Index));
  const auto asks = [&](int flag) { return (flags & flag) == flag; };
  fetch(memory);
  if (asks(PyBUF_WRITABLE) && !memory.shared.writable)
    throw ValueError("the tensor is not writable; call copy() first");
  view = {};
  view.buf = static_cast<std::byte*>(memory.shared.data) - memory.offset;
  view.len = view.itemsize = itemsize(memory.dtype);
  if (std::ranges::count(memory.shape, 0) > 0) view.len = 0;
  for (const Index size : memory.shape) view.len = detail::checked_mul("buffer", view.len, size);
  view.readonly = memory.shared.writable ? 0 : 1;
  view.ndim = static_cast<int>(memory.shape.size());
  view.shape = reinterpret_cast<Py_ssize_t*>(memory.shape.data());
  view.strides = reinterpret_cast<Py_ssize_t*>(memory.strides.data());
  const char order = !asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS) ? 'C'
                     : asks(PyBUF_F_CONTIGUOUS)                       ? 'F'
                     : asks(PyBUF_ANY_CONTIGUOUS)                     ? 'A'
                                                                      : '\0';
  if (order != '\0' && PyBuffer_IsContiguous(&view, order) == 0)
    throw ValueError(
        "the tensor is not contiguous in the order asked for; call contiguous() first");
  if (asks(PyBUF_FORMAT)) view.format = const_cast<char*>(buffer_format(memory.dtype));
  if (!asks(PyBUF_STRIDES)) view.strides = nullptr;
  if (!asks(PyBUF_ND)) {
    view.ndim = 1;
    view.shape = nullptr;
  }
}

// Raises the exception that is being handled as a call into plica would.
void raise_current() noexcept {
  const auto rethrow = [thrown = std::current_exception()] { std::rethrow_exception(thrown); };
  Py_XDECREF(PyObject_CallNoArgs(nb::cpp_function(rethrow).ptr()));
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  try {
    if (!nb::inst_ready(self)) throw ValueError("the memory was never initialised");
    Memory& memory = *nb::inst_ptr<Memory>(self);
    if (const nb::object failure = std::move(memory.failure)) {
      PyErr_SetObject(failure.type().ptr(), failure.ptr());
      throw nb::python_error();
    }
    try {
      fill_buffer(memory, *view, flags);
    } catch (const nb::python_error& error) {
      if ((flags & PyBUF_WRITABLE) != 0) memory.failure = nb::borrow(error.value());
      throw;
    }
    view->obj = Py_NewRef(self);
    return 0;
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
  } catch (...) {
    raise_current();
  }
  view->obj = nullptr;
  return -1;
}

PyType_Slot memory_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {0, nullptr}};

// Exceptions of C++ are too slow for a look-up that fails in every `np.asarray`.
nb::object missing(const char* reason) {
  PyErr_SetString(PyExc_AttributeError, reason);
  return {};
}

// NumPy prefers `__array_interface__` to `__array__`, but tells only the latter whether it may
// copy. So the interface of a tensor that needs a copy is hidden from NumPy, which is known by
// asking for `__array_struct__` just before, within the same call.
thread_local std::pair<const Tensor*, CallSite> asked_for_struct;

nb::object array_struct(const Tensor& self) {
  if (!self.can_share()) asked_for_struct = {&self, CallSite::current()};
  return missing("a tensor has no __array_struct__; use __array_interface__");
}

std::string type_string(DType dtype) {
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  return fmt::format("{}{}{}", itemsize(dtype) == 1 ? '|' : order,
                     "biufc"[static_cast<int>(kind(dtype))], itemsize(dtype));
}

nb::object array_interface(const Tensor& self) {
  const DType dtype = self.dtype();
  const bool copies = !self.can_share();
  if (copies && std::exchange(asked_for_struct, {}) == std::pair(&self, CallSite::current()))
    return missing("the tensor cannot share its memory; use __array__");
  if (!is_numpy_type(dtype)) return missing("__array_interface__ has no name for this type");

  const Shape shape = self.shape();
  const Strides strides =
      in_bytes(copies ? Layout(shape).top().strides() : self.layout().top().strides(), dtype);
  // NumPy holds on to `data` only if that is a buffer: all the bytes from the lowest element on.
  Index below = 0;
  Index span = self.size() > 0 ? itemsize(dtype) : 0;
  for (std::size_t i = 0; span > 0 && i < shape.size(); ++i) {
    const Index reach = detail::checked_mul("__array_interface__", shape[i] - 1, strides[i]);
    span = detail::checked_add("__array_interface__", span, std::abs(reach));
    below -= std::min<Index>(reach, 0);
  }
  // Every `np.asarray` comes here, so the strings are made once.
  const auto lasting = [](const std::string& text) {
    return nb::handle(PyUnicode_InternFromString(text.c_str()));
  };
  static const auto keys = std::array{lasting("version"), lasting("shape"), lasting("typestr"),
                                      lasting("strides"), lasting("data"),  lasting("offset")};
  static const auto type_names = [&] {
    std::array<nb::handle, std::size(kDTypes)> names;
    for (const DType each : kDTypes) names[static_cast<int>(each)] = lasting(type_string(each));
    return names;
  }();
  const auto& [version_key, shape_key, type_key, strides_key, data_key, offset_key] = keys;
  nb::dict interface;
  interface[version_key] = 3;
  interface[shape_key] = to_tuple(shape);
  interface[type_key] = type_names[static_cast<int>(dtype)];
  // Without strides, Pillow would ask the tensor itself for a buffer rather than call `tobytes`.
  interface[strides_key] = to_tuple(strides);
  interface[data_key] = Memory{self, copies, {}, uint8, {span}, {1}, below};
  interface[offset_key] = below;
  return interface;
}

nb::object to_numpy(const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
  const bool shareable = self.can_share();
  if (copy == false && !shareable)
    throw ValueError(fmt::format("asarray: copy=False, but {}", why_not_shared(self)));
  const Tensor memory = copy == true || !shareable ? copy_on(Device(), self) : self;
  const DType type = self.dtype();
  nb::object array =
      numpy().attr("asarray")(is_numpy_type(type) ? memory : memory.bitcast(bits_of(type)));
  // A write to a copy that nobody asked for would silently miss the tensor.
  if (!shareable && copy != true) array.attr("setflags")("write"_a = false);
  if (!is_numpy_type(type)) array = array.attr("view")(numpy_dtype(type));
  if (dtype.is_none()) return array;
  return numpy().attr("asarray")(array, dtype, "copy"_a = copy == false ? copy : std::nullopt);
}

nb::object to_list(const Tensor& self) {
  return to_numpy(is_numpy_type(self.dtype()) ? self : self.astype(float32), nb::none(), true)
      .attr("tolist")();
}

}  // namespace

nb::object memoryview_of(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (!is_numpy_type(dtype)) {
    throw nb::buffer_error(
        fmt::format("data: buffers have no format for {}; use bitcast or astype", name(dtype))
            .c_str());
  }
  if (!tensor.can_share()) throw nb::buffer_error(("data: " + why_not_shared(tensor)).c_str());
  const Strides strides = in_bytes(tensor.layout().top().strides(), dtype);
  const nb::object memory = nb::cast(Memory{tensor, false, {}, dtype, tensor.shape(), strides});
  const nb::object view = nb::steal(PyMemoryView_FromObject(memory.ptr()));
  if (!view) throw nb::python_error();
  return view;
}

nb::bytes bytes_of(const Tensor& tensor, Order order) {
  const Tensor rows = moved_to(Device(), order == Order::F ? tensor.transpose() : tensor);
  const Index count = detail::checked_mul("tobytes", rows.size(), itemsize(rows.dtype()));
  PyObject* const raw = PyBytes_FromStringAndSize(nullptr, count);
  if (raw == nullptr) throw nb::python_error();
  auto bytes = nb::steal<nb::bytes>(raw);
  const Tensor target = from_memory(PyBytes_AsString(raw), rows.dtype(), rows.shape());
  work_on(rows, [&] { target.assign(rows); });
  return bytes;
}

std::shared_ptr<void> exported_owner(nb::handle object) {
  while (object && !nb::isinstance<Memory>(object)) {
    object = is_exactly_ndarray(object)         ? base_of(object)
             : PyMemoryView_Check(object.ptr()) ? PyMemoryView_GET_BASE(object.ptr())
                                                : nb::handle();
  }
  if (!object) return nullptr;
  const Memory& memory = *nb::inst_ptr<Memory>(object);
  if (memory.returned) return memory.returned;
  return {memory.shared.owner.get(), Returned{memory.shared.owner}};
}

void bind_exports(nb::module_& module, TensorClass& tensor) {
  const nb::class_<Memory> memory(module, "_Memory", nb::type_slots(memory_slots), nb::is_final());
  tensor
      .def_prop_ro("data", memoryview_of, nb::sig("def data(self, /) -> memoryview"),
                   R"(A memoryview that shares the memory, and keeps it alive.

Raises BufferError where that would take a copy; `contiguous()` can always share.

>>> t = plica.arange(3)
>>> t.data[0] = 7
>>> t.tolist()
[7, 1, 2]
)")
      .def(
          "tobytes", [](const Tensor& self, OrderArg order) { return bytes_of(self, *order); },
          "order"_a = "C", R"(The elements' bytes, in that order.

>>> plica.arange(65, 68, dtype=plica.uint8).flip().tobytes()
b'CBA'
)")
      .def("__bytes__", [](const Tensor& self) { return bytes_of(self); })
      .def_prop_ro("__array_struct__", array_struct,
                   nb::sig("def __array_struct__(self, /) -> typing.NoReturn"))
      .def_prop_ro("__array_interface__", array_interface,
                   nb::sig("def __array_interface__(self, /) -> dict[str, typing.Any]"))
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: numpy.typing.DTypeLike | None = None, copy: bool | "
                   "None = None) "
                   "-> numpy.typing.NDArray[typing.Any]"))
      .def("tolist", to_list, nb::sig("def tolist(self) -> typing.Any"),
           "The elements as nested lists of Python numbers.");
}

}  // namespace plica::python
