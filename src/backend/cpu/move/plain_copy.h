// Copies that are too short to repay tables or a plan.
#pragma once

#include <plica/view.h>

#include <cstddef>

namespace plica::cpu {

// Calls `work` with an element's size as its template argument.
template <Index kBytes = 16, class Work>
auto with_size(int itemsize, const Work& work) {
  if constexpr (kBytes > 1) {
    if (itemsize < kBytes) return with_size<kBytes / 2>(itemsize, work);
  }
  return work.template operator()<kBytes>();
}

// Copies `count` elements. The strides are in bytes.
void copy_line(const std::byte* from, Index from_stride, std::byte* to, Index to_stride,
               Index count, int itemsize);

// Copies between two unmasked views of one shape, which have elements.
void copy_views(const View& from_view, const std::byte* from, const View& to_view, std::byte* to,
                int itemsize);

}  // namespace plica::cpu
