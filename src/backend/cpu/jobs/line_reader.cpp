#include "backend/cpu/jobs/line_reader.h"

#include <algorithm>

#include "backend/cpu/move/plain_copy.h"
#include "base/file.h"
#include "runtime/host_memory.h"

namespace plica::cpu {
namespace {

constexpr Index kPageBytes = 4096;
// A page is read with the first bytes of the next, so that no element straddles two.
constexpr Index kPagePitch = kPageBytes + 16;
// A prime, so that rows a power of two apart do not evict each other.
constexpr Index kCachedPages = 251;

}  // namespace

void LineReader::copy(const Buffer& from, Index offset, Index from_stride, std::byte* to,
                      Index to_stride, Index count, int itemsize) {
  if (from.file == nullptr)
    return copy_line(from.host() + offset, from_stride, to, to_stride, count, itemsize);
  offset += from.offset;
  if (from_stride == itemsize && to_stride == itemsize && count * itemsize >= kPageBytes / 4) {
    files_.insert(from.file);
    return from.file->read(offset, count * itemsize, to);
  }
  while (count > 0) {
    const Index within = offset % kPageBytes;
    const Index fitting = from_stride > 0   ? (kPageBytes - 1 - within) / from_stride + 1
                          : from_stride < 0 ? within / -from_stride + 1
                                            : count;
    const Index part = std::min(count, fitting);
    copy_line(cached(*from.file, offset), from_stride, to, to_stride, part, itemsize);
    count -= part;
    if (count == 0) return;
    offset += part * from_stride;
    to += part * to_stride;
  }
}

const std::byte* LineReader::cached(const File& file, Index offset) {
  if (pages_.empty()) {
    bytes_ = allocate_host(kCachedPages * kPagePitch);
    pages_.resize(kCachedPages);
  }
  const Index number = offset / kPageBytes;
  Page& page = pages_[number % kCachedPages];
  std::byte* const bytes = bytes_.host() + number % kCachedPages * kPagePitch;
  if (page.file != &file || page.number != number) {
    files_.insert(&file);
    file.read_up_to(number * kPageBytes, kPagePitch, bytes);
    page = {&file, number};
  }
  return bytes + offset % kPageBytes;
}

void LineReader::finish() const {
  for (const File* const file : files_) file->check_unchanged();
}

}  // namespace plica::cpu
