// The steps of `prepare_move`. Each builder gets a box whose destination strides ascend, whose axes
// are fused, and whose contiguous inner run is already folded into `element`.
#pragma once

#include <optional>

#include "backend/cpu/move/move.h"

namespace plica::cpu {

std::optional<Move> transpose_move(Box box, Index element);
std::optional<Move> shuffle_move(const Box& box, Index element);
// Requires `has_butterflies`. None unless it costs less for each byte.
std::optional<Move> butterfly_move(const Box& box, Index element, double cost_to_beat);

// What a user would call the move.
const char* purpose_of(const Box& box, Index element);
// Extends the offsets of a block's elements by an outer axis.
void add_axis(std::vector<Index>& offsets, Index size, Index stride);
// A move whose offsets cover `box` in cells of this shape.
Move move_over(Family family, const Box& box, const Shape& cell, Index element);

}  // namespace plica::cpu
