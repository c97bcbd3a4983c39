#include "support/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace plica::testing {
namespace {

const Index kPage = sysconf(_SC_PAGESIZE);

}  // namespace

GuardedMemory::GuardedMemory(Index size, Index gap) {
  const Index length = ((size + std::max<Index>(gap, 0)) / kPage + 1) * kPage;
  void* const mapped =
      mmap(nullptr, length + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  accessible_ = {static_cast<std::byte*>(mapped) + kPage, static_cast<std::size_t>(length)};
  if (mprotect(accessible_.data(), length, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  data_ = accessible_.data() + (gap < 0 ? length - size : gap);
}

GuardedMemory::~GuardedMemory() {
  munmap(accessible_.data() - kPage, accessible_.size() + 2 * kPage);
}

}  // namespace plica::testing
