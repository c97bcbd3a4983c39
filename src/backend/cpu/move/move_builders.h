// The steps of `prepare_move`. Each builder gets a box whose destination strides ascend, whose axes
// are fused, and whose contiguous inner run is already folded into `element`.
#pragma once

#include <optional>

#include "backend/cpu/move/move.h"

namespace plica::cpu {

std::optional<Move> transpose_move(Box box, Index element);
std::optional<Move> shuffle_move(const Box& box, Index element);

// A move whose offsets cover `box` in cells of this shape.
Move move_over(Family family, const Box& box, const Shape& cell, Index element);

}  // namespace plica::cpu
