// Combining many rows of elements into one.
#pragma once

#include <array>

#include "backend/cpu/compute/chain.h"
#include "backend/cpu/kernels.h"

namespace plica::cpu {

// Each level takes a few blocks and then goes into the next, so the rounding error of a sum grows
// with the logarithm of its length.
class Cascade {
 public:
  static constexpr std::size_t kLevels = 6;

  // `memory` has room for a block of `pitch` bytes on each level.
  Cascade(StepKernel combine, ColumnsKernel columns, Index itemsize, std::byte* memory, Index pitch)
      : combine_(combine), columns_(columns), itemsize_(itemsize), memory_(memory), pitch_(pitch) {}

  // Where the next block should be made, if it is the first of its level.
  std::byte* vacancy() const { return levels_[0].count == 0 ? memory_ : nullptr; }
  // Takes a block of whole rows. The first of its level must stay until the next has come.
  void add(const std::byte* block, Index count) { add(0, block, count); }
  // Combines all rows, which have `width` elements, and starts anew.
  std::byte* finish(Index width);

 private:
  struct Level {
    const std::byte* block = nullptr;
    Index count = 0;
    int taken = 0;
  };

  void add(std::size_t height, const std::byte* block, Index count);
  void hand_up(std::size_t height);
  void copy(const std::byte* from, std::byte* to, Range elements) const;

  StepKernel combine_;
  ColumnsKernel columns_;  // May be null.
  Index itemsize_;
  std::byte* memory_;
  Index pitch_;
  std::array<Level, kLevels> levels_;
  std::size_t highest_ = 0;
};

}  // namespace plica::cpu
