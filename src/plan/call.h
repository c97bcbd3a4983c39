#pragma once

#include <memory>
#include <span>
#include <vector>

#include "layout/box.h"
#include "plan/expression.h"
#include "plan/program.h"

namespace plica::plan {

// A primitive on a box, whose maps are the destination and then those of `reads()`. Unless the
// primitive fuses, each program has one read and no steps.
struct Call {
  // Those of each operand in turn, and then the epilogue's but for its first.
  std::vector<Read> reads() const;
  std::vector<int> slots() const;
  void set_slots(std::span<const int> slots);
  // The position of the first map that belongs to an operand, or after the last to the epilogue.
  std::size_t first_map(std::size_t operand) const;

  // The map of each read of an operand.
  std::span<const AffineMap> maps_of(std::size_t operand) const {
    return std::span(box.maps).subspan(first_map(operand), operands[operand].reads.size());
  }

  std::shared_ptr<const Primitive> primitive;
  Box box;
  std::vector<Program> operands;
  Program epilogue;  // Its first read is the primitive's result, which has no slot.
};

}  // namespace plica::plan
