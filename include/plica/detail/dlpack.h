// What DLPack's Python protocol needs beyond <plica/dlpack.h>.
#pragma once

#include <plica/dlpack.h>
#include <plica/error.h>
#include <plica/tensor.h>

#include <cstdint>
#include <memory>
#include <utility>

#pragma GCC visibility push(default)
namespace plica::detail::dlpack {

// A kind of device, and which of them.
using Place = std::pair<std::int32_t, std::int32_t>;

bool is_cuda(int device_type);

// What the standard's `stream` can say besides a handle. CUDA's handle for the default stream,
// which plica works in, is the same number.
inline constexpr std::intptr_t kNoWaiting = -1;
inline constexpr std::intptr_t kDefaultStream = 1;

// What plica writes, and the most that it asks for: the first version with float8.
inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint32_t kMinorVersion = 1;

struct Delete {
  void operator()(auto* managed) const {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }
};
template <class Managed>
using Owned = std::unique_ptr<Managed, Delete>;

// What a producer or a consumer asks for and plica cannot do. Python has its own error for that.
class Refusal : public ValueError {
 public:
  using ValueError::ValueError;
};

Place place_of(Device device);

// A tensor over the producer's memory, which holds `owner`.
Tensor borrow(const DLManagedTensor& managed, std::shared_ptr<void> owner, bool writable = true);
Tensor borrow(const DLManagedTensorVersioned& managed, std::shared_ptr<void> owner,
              bool writable = true);

// Whether one view of memory, on any device, describes the tensor once it has been computed.
bool has_strided_memory(const Tensor& tensor);
// What about that memory would end a process in PyTorch, or null. Requires `has_strided_memory`.
const char* hazard_of(const Tensor& tensor);
// Unlike a broadcast, which is not writable either, such memory may fault when it is written.
bool is_in_read_only_memory(const Tensor& tensor);

// As `to_dlpack`. The consumer's `stream` waits for the values, and plica for the consumer before
// it reuses their memory.
Owned<DLManagedTensorVersioned> lend(const Tensor& tensor, bool for_writing, std::intptr_t stream);
// The same before version 1.0, which cannot forbid writing.
Owned<DLManagedTensor> lend_unversioned(const Tensor& tensor, std::intptr_t stream);

}  // namespace plica::detail::dlpack
#pragma GCC visibility pop
