// Fetching the source of the next tile while this one is moved and written.
#pragma once

#include <plica/shape.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace plica::cpu {

// The hardware fetches ahead along each stream that it sees. On Zen 3, four at once are a little
// faster than one or eight, and 16 are too many.
inline constexpr Index kStreams = 4;
// A chunk's source is fetched this many bytes before it is needed.
inline constexpr Index kFetchLead = 4096;
inline constexpr int kSecondLevel = 2;  // As a prefetch's hint.

// A byte of each cache line that a block reads, taken in turn from so many `streams`. None if they
// are too many to be worth it.
std::vector<Index> lines_of(const Shape& sizes, const Strides& strides, Index itemsize, Index streams = kStreams);

// A processor drops prefetches that come in a burst, so kernels report their progress, and the
// lines are spread evenly over it. A kernel works on a copy, which can stay in registers.
class Lookahead {
 public:
  Lookahead() = default;
  // Fetches `lines` of the block at `base` in the course of `bytes` of progress.
  Lookahead(const std::byte* base, std::span<const Index> lines, Index bytes)
      : base_(base),
        next_(lines.data()),
        end_(lines.data() + lines.size()),
        pace_(bytes / std::max<Index>(std::ssize(lines), 1)) {}

  bool is_idle() const { return next_ == end_; }

  [[gnu::always_inline]] void progress(Index bytes) {
    for (credit_ += bytes; next_ != end_ && credit_ >= pace_; credit_ -= pace_) {
      __builtin_prefetch(base_ + *next_++, 0, kSecondLevel);
    }
  }

 private:
  const std::byte* base_ = nullptr;
  const Index* next_ = nullptr;
  const Index* end_ = nullptr;
  Index pace_ = 0;
  Index credit_ = 0;
};

}  // namespace plica::cpu
