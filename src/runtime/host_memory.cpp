#include "runtime/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/fail.h"
#include "base/process_state.h"
#include "base/text.h"
#include "runtime/environment.h"

namespace plica {
namespace {

constexpr Index kHugePage = Index{2} << 20;
// Below this the C library's allocator reuses memory well enough.
constexpr Index kSmallestPooled = Index{512} << 10;
constexpr Index kDefaultCap = Index{1} << 30;
constexpr Index kLargestRequest = Index{1} << 56;

struct Mapping {
  Mapping(void* start, Index length) : address(start), bytes(length) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (address != nullptr) munmap(address, bytes);
  }

  void* address;
  Index bytes;
};
// Mappings change hands by splicing, so that freeing a buffer allocates nothing, and they are
// unmapped outside the lock.
using Mappings = std::list<Mapping>;

struct Pool {
  std::mutex mutex;
  Mappings idle;  // The most recently freed first.
  Index bytes = 0;
  Index cap = -1;
};

// Sizes are rounded up by at most an eighth, so that similar requests share buffers.
Index size_class(Index bytes) {
  return round_up(bytes, static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes))) / 8);
}

void* map_pages(Index bytes) {
  const Index slack = bytes >= kHugePage ? kHugePage : 0;
  void* const mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;
  const Index head = floor_mod(-reinterpret_cast<std::intptr_t>(mapped), kHugePage);
  std::byte* const aligned = static_cast<std::byte*>(mapped) + head;
  if (head > 0) munmap(mapped, head);
  munmap(aligned + bytes, slack - head);
#ifdef MADV_HUGEPAGE
  madvise(aligned, bytes, MADV_HUGEPAGE);
#endif
  return aligned;
}

// A buffer in use, which goes to the pool when its last user lets go.
struct Loan {
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (held.empty() || held.front().address == nullptr) return;
    Pool& pool = ProcessState<Pool>::get();
    const std::lock_guard lock(pool.mutex);
    if (held.front().bytes > pool.cap) return;
    pool.bytes += held.front().bytes;
    pool.idle.splice(pool.idle.begin(), held);
    while (pool.bytes > pool.cap) {
      pool.bytes -= pool.idle.back().bytes;
      held.splice(held.end(), pool.idle, std::prev(pool.idle.end()));
    }
  }

  Mappings held;
};

void take_from_pool(Index bytes, Mappings& into) {
  Pool& pool = ProcessState<Pool>::get();
  const std::lock_guard lock(pool.mutex);
  if (pool.cap < 0) {
    const std::optional<Index> chosen = environment_number("PLICA_POOL_MB", 0, Index{1} << 30);
    pool.cap = chosen ? *chosen << 20 : std::min(kDefaultCap, physical_memory() / 8);
  }
  const auto found = std::ranges::find(pool.idle, bytes, &Mapping::bytes);
  if (found == pool.idle.end()) return;
  pool.bytes -= bytes;
  into.splice(into.end(), pool.idle, found);
}

Buffer allocate_pooled(Index bytes) {
  const auto loan = std::make_shared<Loan>();
  take_from_pool(bytes, loan->held);
  if (loan->held.empty()) {
    Mapping& fresh = loan->held.emplace_back(nullptr, bytes);
    fresh.address = map_pages(bytes);
    if (fresh.address == nullptr) {
      empty_host_pool();
      fresh.address = map_pages(bytes);
    }
  }
  return {loan->held.front().address, 0, loan};
}

}  // namespace

Buffer allocate_host(Index bytes) {
  Buffer buffer;
  if (bytes < kSmallestPooled) {
    // One allocation holds the bytes and their count of owners.
    const auto memory = std::make_shared_for_overwrite<std::byte[]>(bytes + kCacheLine);
    buffer.base =
        memory.get() + floor_mod(-reinterpret_cast<std::intptr_t>(memory.get()), kCacheLine);
    buffer.owner = memory;
  } else if (bytes <= kLargestRequest) {
    buffer = allocate_pooled(size_class(bytes));
  }
  if (buffer.base == nullptr) {
    fail<MemoryError>("cannot allocate {}; this machine has {} of memory, so work in smaller parts",
                      byte_count(bytes), byte_count(physical_memory()));
  }
  return buffer;
}

Index pooled_host_bytes() {
  Pool& pool = ProcessState<Pool>::get();
  const std::lock_guard lock(pool.mutex);
  return pool.bytes;
}

void empty_host_pool() {
  Pool& pool = ProcessState<Pool>::get();
  Mappings unused;
  const std::lock_guard lock(pool.mutex);
  unused.swap(pool.idle);
  pool.bytes = 0;
}

}  // namespace plica
