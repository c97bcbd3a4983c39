#include <dlpack/dlpack.h>
#include <plica/builders.h>
#include <plica/cuda.h>
#include <plica/detail/dlpack.h>
#include <plica/dlpack.h>

#include <span>
#include <string>

#include "backend/gpu/cuda/devices.h"
#include "base/fail.h"
#include "ops/access.h"

namespace plica {
namespace detail::dlpack {
namespace {

const gpu::cuda::Neighbour* cuda_of(Device device) {
  return gpu::cuda::neighbour_of(Backend::of(device));
}

// Holds `owner`, and calls `last` before it lets go.
template <class Last>
std::shared_ptr<void> ending_with(std::shared_ptr<void> owner, Last last) {
  return {nullptr, [owner = std::move(owner), last](void* /*nothing*/) { last(); }};
}

DLDataTypeCode code_for(DType dtype) {
  if (dtype == bfloat16) return kDLBfloat;
  if (dtype == float8_e4m3fn) return kDLFloat8_e4m3fn;
  if (dtype == float8_e5m2) return kDLFloat8_e5m2;
  // In the order of `Kind`.
  constexpr DLDataTypeCode kCodes[] = {kDLBool, kDLInt, kDLUInt, kDLFloat, kDLComplex};
  return kCodes[static_cast<int>(kind(dtype))];
}

DLDataType type_for(DType dtype) {
  return {static_cast<std::uint8_t>(code_for(dtype)),
          static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

DType dtype_for(DLDataType type) {
  for (const DType dtype : kDTypes) {
    if (type.code == code_for(dtype) && type.bits == 8 * itemsize(dtype) && type.lanes == 1)
      return dtype;
  }
  fail<TypeError>(
      "from_dlpack: plica has no type with DLPack code {}, {} bits and {} lanes; convert it first",
      type.code, type.bits, type.lanes);
}

template <class Pointer>
Tensor tensor_over(const DLTensor& array, std::shared_ptr<void> owner) {
  const int place = array.device.device_type;
  if (place != kDLCPU && place != kDLCUDAHost && !is_cuda(place)) {
    fail<Refusal>("from_dlpack: the memory is on DLPack device type {}; move it to the CPU first",
                  place);
  }
  if (array.ndim < 0 || array.ndim > kMaxRank || (array.ndim > 0 && array.shape == nullptr)) {
    fail("from_dlpack: the array has {} axes; give a shape of at most {}", array.ndim, kMaxRank);
  }
  const DType dtype = dtype_for(array.dtype);
  const Shape shape = std::span(array.shape, array.ndim);
  Strides strides = std::span(array.strides, array.strides != nullptr ? array.ndim : 0);
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (shape[i] == 1) strides[i] = 1;  // A producer may put anything there.
  }
  const Pointer data =
      array.data != nullptr ? static_cast<std::byte*>(array.data) + array.byte_offset : nullptr;
  if (!is_cuda(place)) return from_memory(data, dtype, shape, strides, std::move(owner));
  // The producer may reuse the memory at once, in any stream.
  const Device device(fmt::format("cuda:{}", array.device.device_id));
  return cuda::from_memory(
      data, device, dtype, shape, strides,
      ending_with(std::move(owner), [gpu = cuda_of(device)] { gpu->precede_all(); }));
}

Tensor tensor_over(const DLTensor& array, std::shared_ptr<void> owner, bool writable) {
  return writable ? tensor_over<void*>(array, std::move(owner))
                  : tensor_over<const void*>(array, std::move(owner));
}

// PyTorch ignores the read-only flag, so every loan counts as one for writing.
SharedMemory share_with(const Tensor& tensor, std::intptr_t stream) {
  const auto* const gpu = cuda_of(tensor.device());
  if (gpu == nullptr) return tensor.share(true);
  SharedMemory memory = cuda::share(tensor, true);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the standard passes a handle as a number.
  if (stream != kNoWaiting) gpu->precede(reinterpret_cast<CUstream_st*>(stream));
  memory.owner = ending_with(std::move(memory.owner), [gpu] { gpu->follow_all(); });
  return memory;
}

template <class Managed>
Tensor take_over(Managed* given) {
  if (given == nullptr) fail("from_dlpack: the pointer is null");
  const std::shared_ptr<Managed> managed(given, Delete());
  return borrow(*managed, managed);
}

template <class Managed>
Owned<Managed> loan_of(const Tensor& tensor, bool for_writing, std::intptr_t stream) {
  struct Loan {
    Managed managed;
    Shape shape;
    SharedMemory memory;
  };
  const bool stays = tensor.device() == Device() || cuda_of(tensor.device()) != nullptr;
  const bool copies = !stays || !has_strided_memory(tensor) || hazard_of(tensor) != nullptr ||
                      (for_writing && is_in_read_only_memory(tensor));
  const Tensor lent = !stays ? tensor.cpu() : copies ? tensor.copy() : tensor;
  const auto [type, number] = place_of(lent.device());
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
  auto* const loan = new Loan{{}, lent.shape(), share_with(lent, stream)};
  // A negative stride that is left is never stepped.
  for (Index& stride : loan->memory.strides) stride = stride < 0 ? 1 : stride;
  Managed& managed = loan->managed;
  managed.dl_tensor = {loan->memory.data,
                       {static_cast<DLDeviceType>(type), number},
                       tensor.ndim(),
                       type_for(tensor.dtype()),
                       loan->shape.data(),
                       loan->memory.strides.data(),
                       0};
  managed.manager_ctx = loan;
  managed.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {kMajorVersion, kMinorVersion};
    const bool writable = for_writing && !copies && loan->memory.writable;
    managed.flags = (writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY) |
                    (copies ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  }
  return Owned<Managed>(&managed);
}

}  // namespace

bool is_cuda(int device_type) { return device_type == kDLCUDA || device_type == kDLCUDAManaged; }

Place place_of(Device device) {
  if (device == Device()) return {kDLCPU, 0};
  if (const auto* const gpu = cuda_of(device)) return {kDLCUDA, gpu->ordinal()};
  const std::string_view name = device.name();
  return {kDLOpenCL, std::stoi(std::string(name.substr(name.find(':') + 1)))};
}

Tensor borrow(const DLManagedTensor& managed, std::shared_ptr<void> owner, bool writable) {
  return tensor_over(managed.dl_tensor, std::move(owner), writable);
}

Tensor borrow(const DLManagedTensorVersioned& managed, std::shared_ptr<void> owner, bool writable) {
  if (managed.version.major > kMajorVersion) {
    fail<Refusal>("from_dlpack: the array is of DLPack {}.{}, and plica reads up to {}.x",
                  managed.version.major, managed.version.minor, kMajorVersion);
  }
  return tensor_over(managed.dl_tensor, std::move(owner),
                     writable && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0);
}

bool has_strided_memory(const Tensor& tensor) {
  return is_shareable(Internals::operand("to_dlpack", tensor));
}

const char* hazard_of(const Tensor& tensor) {
  if (tensor.size() == 0) return nullptr;
  for (const View::Axis& axis : tensor.layout().top().axes()) {
    if (axis.size > 1 && axis.stride < 0) return "a stride is negative";
  }
  // Only memory that the CPU has borrowed can be unaligned.
  if (tensor.device() != Device() || tensor.is_pending()) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.share().data);
  return address % itemsize(tensor.dtype()) != 0 ? "the elements are not aligned" : nullptr;
}

bool is_in_read_only_memory(const Tensor& tensor) {
  return Internals::handle("to_dlpack", tensor).read_only;
}

Owned<DLManagedTensorVersioned> lend(const Tensor& tensor, bool for_writing, std::intptr_t stream) {
  return loan_of<DLManagedTensorVersioned>(tensor, for_writing, stream);
}

Owned<DLManagedTensor> lend_unversioned(const Tensor& tensor, std::intptr_t stream) {
  return loan_of<DLManagedTensor>(tensor, true, stream);
}

}  // namespace detail::dlpack

namespace dlpack = detail::dlpack;

Tensor from_dlpack(DLManagedTensorVersioned* managed) { return dlpack::take_over(managed); }

Tensor from_dlpack(DLManagedTensor* managed) { return dlpack::take_over(managed); }

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, bool for_writing) {
  return dlpack::lend(tensor, for_writing, dlpack::kDefaultStream).release();
}

}  // namespace plica
