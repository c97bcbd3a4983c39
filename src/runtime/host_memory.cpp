#include "runtime/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/fail.h"
#include "base/text.h"
#include "runtime/environment.h"

namespace plica {
namespace {

constexpr Index kHugePage = Index{2} << 20;
// The C library's allocator is fastest below this.
constexpr Index kSmallestPooled = 768;
// A process has room for only so many mappings.
constexpr Index kSmallestMapped = Index{512} << 10;
constexpr Index kDefaultCap = Index{1} << 30;
constexpr Index kLargestRequest = Index{1} << 56;

// The bytes from `address` to the next multiple of `alignment`.
Index gap_to(Index alignment, const void* address) {
  return floor_mod(-reinterpret_cast<std::intptr_t>(address), alignment);
}

void* map_pages(Index bytes) {
  const Index slack = bytes >= kHugePage ? kHugePage : 0;
  void* const mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;
  const Index head = gap_to(kHugePage, mapped);
  std::byte* const aligned = static_cast<std::byte*>(mapped) + head;
  if (head > 0) munmap(mapped, head);
  munmap(aligned + bytes, slack - head);
#ifdef MADV_HUGEPAGE
  madvise(aligned, bytes, MADV_HUGEPAGE);
#endif
  return aligned;
}

class HostPool final : public Pool {
  void* obtain(Index bytes) override {
    return bytes < kSmallestMapped ? std::aligned_alloc(kCacheLine, bytes) : map_pages(bytes);
  }
  void give_back(void* memory, Index bytes) noexcept override {
    if (bytes < kSmallestMapped) return std::free(memory);
    munmap(memory, bytes);
  }
  Index default_cap() const override { return std::min(kDefaultCap, memory_limit() / 8); }
  Index largest() const override { return kLargestRequest; }
  bool keeps_near() const override { return true; }
};

Pool* const kPool = new HostPool();  // Never destroyed, so that tensors can outlive main.

}  // namespace

Buffer allocate_host(Index bytes) {
  Buffer buffer;
  if (bytes < kSmallestPooled) {
    // One allocation holds the bytes and their count of owners.
    auto memory = std::make_shared_for_overwrite<std::byte[]>(bytes + kCacheLine);
    buffer.base = memory.get() + gap_to(kCacheLine, memory.get());
    buffer.owner = std::move(memory);
  } else {
    buffer = kPool->take(bytes);
  }
  if (buffer.base == nullptr) {
    fail<MemoryError>("cannot allocate {}; this process may use {}, so work in smaller parts",
                      byte_count(bytes), byte_count(memory_limit()));
  }
  return buffer;
}

Pool& host_pool() { return *kPool; }

}  // namespace plica
