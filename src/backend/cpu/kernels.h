// The kernels of the best instruction set that this machine has.
#pragma once

#include <plica/dtype.h>

#include <cstddef>

#include "backend/cpu/lookahead.h"
#include "backend/cpu/move.h"

namespace plica::cpu {

// What ties a tile's moves to the tiles before and after it.
struct Flow {
  Lookahead ahead;
  // A streamed row can leave its last, partial cache line to the row that continues it in the next
  // tile. The bytes wait in the line before the row's source.
  bool takes_over = false;
  bool hands_on = false;
};

// Runs the turns of a move. It reads and writes unaligned memory, writes only the move's own bytes,
// and reads only between bytes that the move needs.
using MoveKernel = void (*)(const Move& move, const std::byte* from, std::byte* to, Flow& flow);
MoveKernel move_kernel(const Move& move);

// Converts `count` adjacent elements, for a pair of types that a plan's step can have.
using CastKernel = void (*)(const std::byte* from, std::byte* to, Index count);
CastKernel cast_kernel(DType from, DType to);

// Makes this thread's streaming stores visible to the others.
void finish_streaming();

const char* instruction_set();

}  // namespace plica::cpu
