// DLPack in both directions. nanobind's ndarray makes and consumes the capsules.
#include "dlpack.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <memory>
#include <utility>

#include "base/fail.h"
#include "bindings.h"
#include "gil.h"
#include "owners.h"
#include "tensor.h"

namespace plica::python {
namespace {

using Code = nb::dlpack::dtype_code;
using IntPair = std::pair<int, int>;

constexpr IntPair kCpu = {nb::device::cpu::value, 0};
constexpr int kOpenCl = 4;
constexpr IntPair kNewestVersion = {1, 1};  // The first with float8.

IntPair dlpack_device(Device device) {
  if (device == Device()) return kCpu;
  const std::string_view name = device.name();
  return {kOpenCl, std::stoi(std::string(name.substr(name.find(':') + 1)))};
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
  try {
    return object.attr("__dlpack__")("max_version"_a = kNewestVersion);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return object.attr("__dlpack__")();  // The producer predates DLPack 1.0.
}

Tensor share_array(const nb::ndarray<nb::ro>& array, bool writable) {
  if (array.device_type() != kCpu.first) {
    fail_buffer("from_dlpack: the memory is on DLPack device type {}; move it to the CPU first",
                array.device_type());
  }
  const nb::dlpack::dtype type = array.dtype();
  for (const DType dtype : kDTypes) {
    if (dlpack_dtype(dtype) != type) continue;
    const Shape shape = std::span(array.shape_ptr(), array.ndim());
    Strides strides = std::span(array.stride_ptr(), array.ndim());
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) strides[i] = 1;  // A producer may put anything there.
    }
    const auto owner = unchained(std::make_shared<nb::ndarray<nb::ro>>(array));
    if (writable) return from_memory(const_cast<void*>(array.data()), dtype, shape, strides, owner);
    return from_memory(array.data(), dtype, shape, strides, owner);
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
  const nb::ndarray<nb::array_api, Access...> array(memory.data, shape.size(), shape.data(), owner,
                                                    memory.strides.data(),
                                                    dlpack_dtype(tensor.dtype()));
  return nb::cast(array).attr("__dlpack__")("max_version"_a = version);
}

nb::object export_dlpack(const Tensor& self, nb::handle stream, std::optional<IntPair> max_version,
                         std::optional<IntPair> dl_device, std::optional<bool> copy) {
  if (!stream.is_none() && !stream.equal(nb::int_(-1)))
    fail("__dlpack__: the CPU has no streams; pass None");
  if (dl_device.value_or(kCpu) != kCpu)
    fail_buffer("__dlpack__: the tensor can be exported to the CPU only");
  if (self.device() != Device() && !dl_device) fail_buffer("__dlpack__: {}", why_not_shared(self));
  const bool versioned = max_version && max_version->first >= 1;
  std::string obstacle;
  if (!self.can_share()) {
    obstacle = why_not_shared(self);
  } else if (!versioned && !self.is_writable()) {
    obstacle = "the tensor is read-only, which DLPack before 1.0 cannot say";
  }
  if (!obstacle.empty() && copy == false) fail_buffer("__dlpack__: copy=False, but {}", obstacle);

  const bool copies = !obstacle.empty() || copy == true;
  const Tensor exported = copies ? host_copy(self) : self;
  SharedMemory memory = write_to(exported, [&] { return exported.share(true); });
  // A write to a copy that nobody asked for would silently miss the tensor.
  const bool writable = memory.writable && (!copies || copy == true);
  nb::object capsule = writable ? make_capsule<>(self, std::move(memory), max_version)
                                : make_capsule<nb::ro>(self, std::move(memory), max_version);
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
