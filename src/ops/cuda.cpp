#include <plica/cuda.h>

#include <cstdint>
#include <utility>

#include "backend/gpu/codegen/setting.h"
#include "backend/gpu/cuda/devices.h"
#include "base/fail.h"
#include "layout/reach.h"
#include "ops/access.h"
#include "ops/builders.h"

namespace plica::cuda {
namespace {

const gpu::cuda::Neighbour& neighbour_of(const char* operation, Device device) {
  const gpu::cuda::Neighbour* const neighbour = gpu::cuda::neighbour_of(Backend::of(device));
  if (neighbour == nullptr)
    fail("{}: {} is no CUDA device; use to(\"cuda\")", operation, device.name());
  return *neighbour;
}

Tensor borrow(void* data, Device device, DType dtype, const Shape& shape, const Strides& strides,
              std::shared_ptr<void> owner, bool read_only) {
  const char* const operation = "from_memory";
  const gpu::cuda::Neighbour& neighbour = neighbour_of(operation, device);
  Layout layout = layout_at(operation, data, dtype, shape, strides);
  auto* const first = static_cast<std::byte*>(data);
  const auto residue =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(data) % gpu::kWidestWord);
  if (layout.numel() > 0) {
    const Index size = itemsize(dtype);
    if (residue % size != 0) {
      fail("{}: a GPU cannot read {} at {}; align the memory to {} bytes", operation, name(dtype),
           data, size);
    }
    const Range positions = reach(layout.top());
    neighbour.check_reaches(operation, first + positions.begin * size);
    neighbour.check_reaches(operation, first + positions.end * size - 1);
  }
  // Kernels take a buffer's base as aligned.
  auto source =
      Source::borrowed(Backend::of(device), Buffer{first - residue, residue, std::move(owner)});
  return Internals::tensor({std::move(source), std::move(layout), dtype}, read_only);
}

}  // namespace

Device device_of(CUstream_st* stream, Device gpu) {
  return neighbour_of("device_of", gpu).in_stream(stream).device();
}

CUstream_st* stream_of(Device device) { return neighbour_of("stream_of", device).stream(); }

Tensor from_memory(void* data, Device device, DType dtype, const Shape& shape,
                   const Strides& strides, std::shared_ptr<void> owner) {
  return borrow(data, device, dtype, shape, strides, std::move(owner), false);
}

Tensor from_memory(const void* data, Device device, DType dtype, const Shape& shape,
                   const Strides& strides, std::shared_ptr<void> owner) {
  return borrow(const_cast<void*>(data), device, dtype, shape, strides, std::move(owner), true);
}

SharedMemory share(const Tensor& tensor, bool for_writing) {
  Internals::handle("share", tensor);
  neighbour_of("share", tensor.device());
  return by_address(share_buffer(tensor, for_writing));
}

}  // namespace plica::cuda
