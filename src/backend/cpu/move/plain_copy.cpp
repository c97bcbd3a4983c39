#include "backend/cpu/move/plain_copy.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace plica::cpu {
namespace {

constexpr Index kFilledDirectly = 512;  // In bytes.

template <Index kBytes>
void copy_elements(const std::byte* from, Index from_stride, std::byte* to, Index to_stride,
                   Index count) {
  if (from_stride == kBytes && to_stride == kBytes) {
    std::memcpy(to, from, count * kBytes);
    return;
  }
  if (from_stride == 0 && to_stride == kBytes) {
    std::array<std::byte, kBytes> value;
    std::memcpy(value.data(), from, kBytes);
    // The C library's copy has the widest vectors.
    Index done = std::min(count, kFilledDirectly / kBytes);
    for (Index i = 0; i < done; ++i) std::memcpy(to + i * kBytes, value.data(), kBytes);
    for (; done < count; done *= 2)
      std::memcpy(to + done * kBytes, to, std::min(done, count - done) * kBytes);
    return;
  }
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, kBytes);
}

// An axis that is never stepped may have any stride.
Index stride_of(const View::Axis& axis, Index itemsize) {
  return axis.size > 1 ? axis.stride * itemsize : 0;
}

template <Index kBytes>
void copy_axes(const View::Axis* read, const std::byte* from, const View::Axis* written,
               std::byte* to, int rank) {
  const Index from_stride = stride_of(*read, kBytes);
  const Index to_stride = stride_of(*written, kBytes);
  if (rank == 1) return copy_elements<kBytes>(from, from_stride, to, to_stride, read->size);
  for (Index i = 0; i < read->size; ++i) {
    copy_axes<kBytes>(read + 1, from + i * from_stride, written + 1, to + i * to_stride, rank - 1);
  }
}

}  // namespace

void copy_line(const std::byte* from, Index from_stride, std::byte* to, Index to_stride,
               Index count, int itemsize) {
  with_size(itemsize, [&]<Index kBytes>() {
    copy_elements<kBytes>(from, from_stride, to, to_stride, count);
  });
}

void copy_views(const View& from_view, const std::byte* from, const View& to_view, std::byte* to,
                int itemsize) {
  from += from_view.offset() * itemsize;
  to += to_view.offset() * itemsize;
  if (to_view.ndim() == 0) return copy_line(from, 0, to, 0, 1, itemsize);
  with_size(itemsize, [&]<Index kBytes>() {
    copy_axes<kBytes>(from_view.axes().data(), from, to_view.axes().data(), to, to_view.ndim());
  });
}

}  // namespace plica::cpu
