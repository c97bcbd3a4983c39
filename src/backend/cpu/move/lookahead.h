// Fetching the source of the next tile while this one is moved and written.
#pragma once

#include <plica/shape.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "plan/plan.h"

namespace plica::cpu {

// A byte of each cache line of a block, in a good order for fetching them. None if they are too
// many.
std::vector<Index> lines_of(const Shape& sizes, const Strides& strides, Index itemsize);

// Those that a box reads of one operand.
struct Fetch {
  std::size_t read;
  std::vector<Index> lines;
};
// Those of the two reads that gain most from being fetched ahead, but for those that `skip` names.
std::vector<Fetch> fetches_for(const Box& box, const plan::Program& program,
                               const std::function<bool(std::size_t)>& skip = nullptr);

// A processor drops prefetches that come in a burst, so kernels report their progress, and the
// lines are spread evenly over it.
class Lookahead {
 public:
  Lookahead() = default;
  // Fetches `lines` of the block at `base` in the course of `bytes` of progress.
  Lookahead(const std::byte* base, std::span<const Index> lines, Index bytes)
      : base_(base),
        next_(lines.data()),
        end_(lines.data() + (std::ssize(lines) < kGroup ? 0 : lines.size())),
        pace_(bytes * kGroup / std::max<Index>(std::ssize(lines), 1)) {}

  bool is_idle() const { return next_ == end_; }
  // The progress for each line.
  Index pace() const { return pace_ / kGroup; }

  // It stores nothing in its loop, as stores queue behind those that stream.
  [[gnu::always_inline]] void progress(Index bytes) {
    if (is_idle()) return;
    Index credit = credit_ + bytes;
    const Index* next = next_;
    for (; credit >= pace_ && next != end_; credit -= pace_, next += kGroup) {
      next = std::min(next, end_ - kGroup);
#pragma GCC unroll 8
      for (Index i = 0; i < kGroup; ++i) __builtin_prefetch(base_ + next[i], 0, kSecondLevel);
    }
    credit_ = credit;
    next_ = next;
  }

 private:
  static constexpr int kSecondLevel = 2;
  static constexpr Index kGroup = 8;  // In lines.

  const std::byte* base_ = nullptr;
  const Index* next_ = nullptr;
  const Index* end_ = nullptr;
  Index pace_ = 0;
  Index credit_ = 0;
};

}  // namespace plica::cpu
