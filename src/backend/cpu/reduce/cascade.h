// Merging many rows of accumulators into one.
#pragma once

#include <array>

#include "backend/cpu/kernels.h"

namespace plica::cpu {

// Each level takes a few blocks and then goes into the next, so the rounding error of a sum grows
// with the logarithm of its length.
class Cascade {
 public:
  // The blocks of `pitch` bytes that it needs in `memory`, to take that many.
  static Index room_for(Index blocks);

  Cascade(StepKernel merge, Index itemsize, std::byte* memory, Index pitch)
      : merge_(merge), itemsize_(itemsize), memory_(memory), pitch_(pitch) {}

  // Where the next block is to be made.
  std::byte* vacancy() const { return levels_[0].count == 0 ? own(0) : memory_; }
  // Takes that block, which has whole rows.
  void add(Index count) { add(0, vacancy(), count); }
  // Merges all rows, which have `width` elements, and starts anew.
  std::byte* finish(Index width);

 private:
  static constexpr std::size_t kLevels = 10;

  struct Level {
    Index count = 0;
    int taken = 0;
  };

  std::byte* own(std::size_t height) const { return memory_ + (height + 1) * pitch_; }
  void add(std::size_t height, const std::byte* block, Index count);
  void hand_up(std::size_t height);

  StepKernel merge_;
  Index itemsize_;
  std::byte* memory_;
  Index pitch_;
  std::array<Level, kLevels> levels_;
  std::size_t highest_ = 0;
};

}  // namespace plica::cpu
