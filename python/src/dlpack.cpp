// DLPack in both directions. nanobind's ndarray makes and consumes the capsules.
#include "dlpack.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <memory>
#include <utility>

#include "backend/gpu/cuda/devices.h"
#include "base/fail.h"
#include "bindings.h"
#include "gil.h"
#include "owners.h"
#include "tensor.h"
#include "tensor/access.h"

namespace plica::python {
namespace {

using Code = nb::dlpack::dtype_code;
using IntPair = std::pair<int, int>;

constexpr IntPair kCpu = {nb::device::cpu::value, 0};
constexpr IntPair kNewestVersion = {1, 1};  // The first with float8.

// What the standard's `stream` argument can say besides a handle. CUDA's handle for the default
// stream, which plica works in, is the same number.
constexpr std::intptr_t kNoWaiting = -1;
constexpr std::intptr_t kDefaultStream = 1;

const gpu::cuda::Neighbour* cuda_of(Device device) {
  return gpu::cuda::neighbour_of(Backend::of(device));
}

IntPair dlpack_device(Device device) {
  if (device == Device()) return kCpu;
  if (const auto* const cuda = cuda_of(device)) return {nb::device::cuda::value, cuda->ordinal()};
  const std::string_view name = device.name();
  return {nb::device::opencl::value, std::stoi(std::string(name.substr(name.find(':') + 1)))};
}

bool is_cuda(int device_type) {
  return device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
}

// Holds `owner`, and calls `last` before it lets go.
template <class Last>
std::shared_ptr<void> ending_with(std::shared_ptr<void> owner, Last last) {
  return {nullptr, [owner = std::move(owner), last](void* /*nothing*/) { last(); }};
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  // In the order of `Kind`.
  constexpr Code kCodes[] = {Code::Bool, Code::Int, Code::UInt, Code::Float, Code::Complex};
  Code code = kCodes[static_cast<int>(kind(dtype))];
  if (dtype == bfloat16) code = Code::Bfloat;
  if (dtype == float8_e4m3fn) code = Code::Float8_E4M3FN;
  if (dtype == float8_e5m2) code = Code::Float8_E5M2;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

template <class... Args>
[[noreturn]] void fail_buffer(fmt::format_string<Args...> text, Args&&... args) {
  throw nb::buffer_error(fmt::format(text, std::forward<Args>(args)...).c_str());
}

nb::object capsule_of(nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) return nb::borrow(object);
  if (!nb::hasattr(object, "__dlpack__")) {
    fail<TypeError>("from_dlpack: {} has no __dlpack__; use asarray", type_of(object));
  }
  nb::dict options;
  if (nb::hasattr(object, "__dlpack_device__") &&
      is_cuda(nb::cast<int>(nb::int_(object.attr("__dlpack_device__")()[0])))) {
    options["stream"] = kDefaultStream;
  }
  try {
    return object.attr("__dlpack__")("max_version"_a = kNewestVersion, **options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return object.attr("__dlpack__")(**options);  // The producer predates DLPack 1.0.
}

template <class Pointer>
Tensor borrow(const nb::ndarray<nb::ro>& array, DType dtype, const Shape& shape,
              const Strides& strides) {
  const auto data = const_cast<Pointer>(array.data());
  const auto owner = unchained(std::make_shared<nb::ndarray<nb::ro>>(array));
  if (!is_cuda(array.device_type())) return from_memory(data, dtype, shape, strides, owner);
  // The producer may reuse the memory at once, in any stream.
  const Device device(fmt::format("cuda:{}", array.device_id()));
  return cuda::from_memory(data, device, dtype, shape, strides,
                           ending_with(owner, [cuda = cuda_of(device)] { cuda->precede_all(); }));
}

Tensor share_array(const nb::ndarray<nb::ro>& array, bool writable) {
  if (const int place = array.device_type();
      place != kCpu.first && place != nb::device::cuda_host::value && !is_cuda(place)) {
    fail_buffer("from_dlpack: the memory is on DLPack device type {}; move it to the CPU first",
                place);
  }
  const nb::dlpack::dtype type = array.dtype();
  for (const DType dtype : kDTypes) {
    if (dlpack_dtype(dtype) != type) continue;
    const Shape shape = std::span(array.shape_ptr(), array.ndim());
    Strides strides = std::span(array.stride_ptr(), array.ndim());
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) strides[i] = 1;  // A producer may put anything there.
    }
    return writable ? borrow<void*>(array, dtype, shape, strides)
                    : borrow<const void*>(array, dtype, shape, strides);
  }
  fail<TypeError>(
      "from_dlpack: plica has no type with DLPack code {}, {} bits and {} lanes; convert it first",
      type.code, type.bits, type.lanes);
}

// The start of DLManagedTensorVersioned. nanobind neither checks its version nor flags copies.
struct Header {
  static constexpr std::uint64_t kIsCopied = 2;

  // Null unless the object is an unused, versioned capsule.
  static Header* in(nb::handle capsule) {
    const char* const name = "dltensor_versioned";
    if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
    return static_cast<Header*>(PyCapsule_GetPointer(capsule.ptr(), name));
  }

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void* deleter;
  std::uint64_t flags;
};

template <class... Access>
nb::object make_capsule(const Tensor& tensor, SharedMemory memory, std::optional<IntPair> version) {
  const SmallVector<std::size_t> shape = tensor.shape();
  const nb::capsule owner(
      new std::shared_ptr<void>(std::move(memory.owner)),
      [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); });
  const auto [type, number] = dlpack_device(tensor.device());
  const nb::ndarray<nb::array_api, Access...> array(memory.data, shape.size(), shape.data(), owner,
                                                    memory.strides.data(),
                                                    dlpack_dtype(tensor.dtype()), type, number);
  return nb::cast(array).attr("__dlpack__")("max_version"_a = version);
}

std::intptr_t stream_number(nb::handle stream, Device device) {
  if (stream.is_none()) return kDefaultStream;
  std::intptr_t number = 0;
  const bool is_number = nb::try_cast(stream, number);
  if (number == kNoWaiting) return number;
  if (device == Device()) fail("__dlpack__: the CPU has no streams; pass None");
  if (!is_number || number <= 0) {
    fail("__dlpack__: {} names no CUDA stream; pass a handle, 1 or 2 for a default one, or -1",
         nb::repr(stream).c_str());
  }
  return number;
}

// The consumer's stream waits for the values, and plica for the consumer before it reuses them.
SharedMemory share_with(const Tensor& tensor, std::intptr_t stream) {
  const auto* const cuda = cuda_of(tensor.device());
  if (cuda == nullptr) return tensor.share(true);
  SharedMemory memory = cuda::share(tensor, true);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the standard passes a handle as a number.
  if (stream != kNoWaiting) cuda->precede(reinterpret_cast<CUstream_st*>(stream));
  memory.owner = ending_with(std::move(memory.owner), [cuda] { cuda->follow_all(); });
  return memory;
}

nb::object export_dlpack(const Tensor& self, nb::handle stream, std::optional<IntPair> max_version,
                         std::optional<IntPair> dl_device, std::optional<bool> copy) {
  const Device target = dl_device == kCpu ? Device() : self.device();
  if (dl_device.value_or(dlpack_device(target)) != dlpack_device(target)) {
    fail_buffer("__dlpack__: the tensor is on {}; move it with to() first", self.device().name());
  }
  if (target != Device() && cuda_of(target) == nullptr) {
    fail_buffer("__dlpack__: {}", why_not_shared(self));
  }
  const std::intptr_t consumer = stream_number(stream, target);
  const bool versioned = max_version && max_version->first >= 1;
  std::string obstacle;
  if (target != self.device() || !is_shareable(Internals::operand("__dlpack__", self))) {
    obstacle = why_not_shared(self, target);
  } else if (!versioned && !self.is_writable()) {
    obstacle = "the tensor is read-only, which DLPack before 1.0 cannot say";
  }
  if (!obstacle.empty() && copy == false) fail_buffer("__dlpack__: copy=False, but {}", obstacle);

  const bool copies = !obstacle.empty() || copy == true;
  const Tensor exported = copies ? copy_on(target, self) : self;
  SharedMemory memory = write_to(exported, [&] { return share_with(exported, consumer); });
  // A write to a copy that nobody asked for would silently miss the tensor.
  const bool writable = memory.writable && (!copies || copy == true);
  nb::object capsule = writable ? make_capsule<>(exported, std::move(memory), max_version)
                                : make_capsule<nb::ro>(exported, std::move(memory), max_version);
  if (Header* const header = Header::in(capsule); header != nullptr && copies)
    header->flags |= Header::kIsCopied;
  return capsule;
}

}  // namespace

Imported import_dlpack(nb::handle object) {
  const std::string type = type_of(object);
  // PyTorch exports a lazily negated tensor without its sign, and refuses a conjugated one.
  for (const auto& [flag, resolve] :
       {std::pair("is_neg", "resolve_neg"), {"is_conj", "resolve_conj"}}) {
    if (nb::hasattr(object, flag) && nb::bool_(object.attr(flag)())) {
      return {import_dlpack(object.attr(resolve)()).tensor, "PyTorch has yet to apply its sign"};
    }
  }
  const nb::object capsule = capsule_of(object);
  if (!PyCapsule_CheckExact(capsule.ptr()))
    fail_buffer("from_dlpack: __dlpack__ of {} gave no capsule", type);
  if (const Header* const header = Header::in(capsule); header != nullptr && header->major > 1) {
    fail_buffer("from_dlpack: the capsule is of DLPack {}.{}, and plica reads up to 1.x",
                header->major, header->minor);
  }
  if (nb::ndarray<> array; nb::try_cast(capsule, array, false)) {
    // JAX's arrays are immutable, although its capsules do not say so.
    return {share_array(nb::ndarray<nb::ro>(array), !type.starts_with("jax"))};
  }
  if (nb::ndarray<nb::ro> array; nb::try_cast(capsule, array, false))
    return {share_array(array, false)};
  fail_buffer("from_dlpack: {} gave no unused capsule of DLPack", type);
}

void bind_dlpack(nb::module_& module, TensorClass& tensor) {
  tensor
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig(
               "def __dlpack__(self, *, stream: typing.Any = None, max_version: tuple[int, int] | "
               "None = None, "
               "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any"))
      .def("__dlpack_device__", [](const Tensor& self) { return dlpack_device(self.device()); });
  module.def(
      "from_dlpack",
      [](nb::handle x, std::optional<DeviceArg> device, std::optional<bool> copy) {
        const Imported imported = nb::isinstance<Tensor>(x) ? import_tensor(x) : import_dlpack(x);
        if (imported.not_shared != nullptr && copy == false) {
          fail_buffer("from_dlpack: copy=False, but {}", imported.not_shared);
        }
        const Tensor& shared = imported.tensor;
        if (const Device place = parsed(device).value_or(shared.device());
            place != shared.device()) {
          if (copy == false)
            fail_buffer("from_dlpack: copy=False, but {} is another device", place.name());
          return moved_to(place, shared);
        }
        return copy == true ? work_on(shared, [&] { return shared.copy(); }) : shared;
      },
      "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
      R"(A tensor that shares the memory of any object with `__dlpack__`.

>>> plica.from_dlpack(np.arange(3))
Tensor([0, 1, 2], dtype=int64)
)");
}

}  // namespace plica::python
