#include "runtime/blocks/workspace.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/environment.h"

namespace plica {
namespace {

constexpr Index kPage = 4096;
// Smaller blocks are written sooner than a thread starts.
constexpr Index kWorthAThread = Index{256} << 10;

}  // namespace

Workspace::Workspace(Index memory, std::filesystem::path folder, Index total, Report progress)
    : capacity_(std::min(memory, memory_limit()) / 4 / kPage * kPage),
      folder_(std::move(folder)),
      progress_(std::move(progress)),
      total_(total) {
  const Index bytes = 4 * capacity_;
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

void Workspace::write_behind(Index bytes, std::function<void()> write) {
  finish_writing();
  // With no thread to be had, it runs when it is waited for.
  const std::launch deferred = std::launch::deferred;
  writing_ = std::async(bytes < kWorthAThread ? deferred : std::launch::async | deferred,
                        std::move(write));
}

void Workspace::finish_writing() {
  if (writing_.valid()) writing_.get();
}

void Workspace::flush_behind(const File& file) {
  if (flushing_.valid() && flushing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  finish_flushing();
  flushing_ = std::async([&file] { file.flush(); });
}

void Workspace::finish_flushing() {
  if (flushing_.valid()) flushing_.get();
}

void Workspace::advance(Index bytes) {
  done_ += bytes;
  if (progress_) progress_(done_, total_);
}

}  // namespace plica
