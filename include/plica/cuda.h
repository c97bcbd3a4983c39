/// Sharing streams and memory with a program's own CUDA code. `CUstream_st*` is `cudaStream_t` and
/// `CUstream`, whose headers this one does not need.
#pragma once

#include <plica/tensor.h>

#include <memory>

struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's.

#pragma GCC visibility push(default)
namespace plica::cuda {

/// The device whose work goes into `stream`, which must be of the primary context of `gpu`. A new
/// stream joins `devices()`. It may be destroyed once no more work or transfers are to come.
Device device_of(CUstream_st* stream, Device gpu = "cuda");

/// The stream of a CUDA device. Kernels in that stream run in order with plica's.
CUstream_st* stream_of(Device device);

/// As `plica::from_memory`, for memory that `device` can reach. `data` must be aligned for `dtype`.
/// `owner` is held until the work that uses the memory is queued, which may be before it has run.
Tensor from_memory(void* data, Device device, DType dtype, const Shape& shape,
                   const Strides& strides = {}, std::shared_ptr<void> owner = nullptr);
Tensor from_memory(const void* data, Device device, DType dtype, const Shape& shape,
                   const Strides& strides = {}, std::shared_ptr<void> owner = nullptr);

/// As `Tensor::share`, for a tensor on a CUDA device. Work that computes it is queued, and not
/// waited for. Kernels in the device's stream can use it if `owner` is held when they are queued.
SharedMemory share(const Tensor& tensor, bool for_writing = false);

}  // namespace plica::cuda
#pragma GCC visibility pop
