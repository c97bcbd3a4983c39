// DLPack's structures, with the layout that version 1 of the standard fixes, and what its Python
// protocol needs beyond <plica/dlpack.h>.
#pragma once

#include <plica/error.h>
#include <plica/tensor.h>

#include <cstdint>
#include <memory>
#include <utility>

#pragma GCC visibility push(default)
namespace plica::detail::dlpack {

// A kind of device, and which of them.
using Place = std::pair<std::int32_t, std::int32_t>;
enum : std::uint8_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kOpenCl = 4, kCudaManaged = 13 };

constexpr bool is_cuda(int device_type) {
  return device_type == kCuda || device_type == kCudaManaged;
}

// What the standard's `stream` can say besides a handle. CUDA's handle for the default stream,
// which plica works in, is the same number.
inline constexpr std::intptr_t kNoWaiting = -1;
inline constexpr std::intptr_t kDefaultStream = 1;

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(const Type&, const Type&) = default;
};

// DLTensor.
struct Array {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  Type type;
  Index* shape;
  Index* strides;  // Null for row-major.
  std::uint64_t byte_offset;
};

// DLManagedTensor.
struct Legacy {
  Array array;
  void* context;
  void (*deleter)(Legacy*);
};

// DLManagedTensorVersioned. In a later major version, only what comes before the flags is fixed.
struct Versioned {
  static constexpr std::uint32_t kMajor = 1;
  static constexpr std::uint32_t kMinor = 1;  // The first with float8.
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kIsCopied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Array array;
};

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
Tensor borrow(const Legacy& managed, std::shared_ptr<void> owner, bool writable = true);
Tensor borrow(const Versioned& managed, std::shared_ptr<void> owner, bool writable = true);

// Whether one view of memory, on any device, describes the tensor once it has been computed.
bool has_strided_memory(const Tensor& tensor);
// What about that memory would end a process in PyTorch, or null. Requires `has_strided_memory`.
const char* hazard_of(const Tensor& tensor);
// Unlike a broadcast, which is not writable either, such memory may fault when it is written.
bool is_in_read_only_memory(const Tensor& tensor);

// As `to_dlpack`. The consumer's `stream` waits for the values, and plica for the consumer before
// it reuses their memory.
template <class Managed>
[[gnu::visibility("default")]] Owned<Managed> lend(const Tensor& tensor, bool for_writing,
                                                   std::intptr_t stream);

}  // namespace plica::detail::dlpack
#pragma GCC visibility pop
