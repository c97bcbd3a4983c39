/// Sharing memory through DLPack. The types are those of <dlpack/dlpack.h>, which this header does
/// not need. On a CUDA device, the values must be, and are, ready in the default stream.
#pragma once

#include <plica/tensor.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

#pragma GCC visibility push(default)
namespace plica {

/// Shares memory of the CPU or of a CUDA device. It takes over `managed`, and calls its deleter
/// once the memory is no longer needed, or before it throws.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

/// As `Tensor::share`, but a tensor on a CUDA device stays there. What PyTorch would crash on gives
/// a read-only copy: a negative stride, unaligned elements, and read-only memory `for_writing`.
/// The flags say whether it is read-only and whether it is a copy. The caller must call its
/// deleter.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, bool for_writing = false);

}  // namespace plica
#pragma GCC visibility pop
