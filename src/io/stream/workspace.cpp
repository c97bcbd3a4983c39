#include "io/stream/workspace.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/environment.h"

namespace plica::io {
namespace {

constexpr Index kPage = 4096;
constexpr Index kLeastMemory = Index{64} << 10;

}  // namespace

Workspace::Workspace(const SaveOptions& options, std::filesystem::path folder, Index total)
    : room_(std::min(options.memory, physical_memory()) / 4 / kPage * kPage),
      folder_(std::move(folder)),
      progress_(options.progress),
      total_(total) {
  if (options.memory < kLeastMemory) {
    fail("the memory to work in is {} bytes; give it at least {}", options.memory,
         byte_count(kLeastMemory));
  }
  const Index bytes = 4 * room_;
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) {
    fail<MemoryError>("cannot allocate {} to work in; give it less memory", byte_count(bytes));
  }
  memory_ = {static_cast<std::byte*>(mapped), [bytes](std::byte* first) { munmap(first, bytes); }};
#ifdef MADV_HUGEPAGE
  if (total >= Index{8} << 20) madvise(mapped, bytes, MADV_HUGEPAGE);
#endif
}

void Workspace::advance(Index bytes) {
  done_ += bytes;
  if (progress_) progress_(done_, total_);
}

}  // namespace plica::io
