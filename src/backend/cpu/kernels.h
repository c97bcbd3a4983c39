// The kernels of the best instruction set that this machine has.
#pragma once

#include <plica/dtype.h>

#include <cstddef>

#include "backend/cpu/move/lookahead.h"
#include "backend/cpu/move/move.h"
#include "plan/operations.h"

namespace plica::cpu {

// What ties a tile's moves to the tiles before and after it.
struct Flow {
  bool is_fetching() const { return !ahead.is_idle() || !second.is_idle(); }
  void progress(Index amount) {
    ahead.progress(amount);
    second.progress(amount);
  }

  Lookahead ahead;
  Lookahead second;  // Of another read. Moves do not advance it.
  // A streamed row can leave its last, partial cache line to the row that continues it in the next
  // tile. The bytes wait in the line before the row's source.
  bool takes_over = false;
  bool hands_on = false;
};

// Runs a move's offset table. It reads and writes unaligned memory, writes only the move's own
// bytes, and reads only between bytes that the move needs.
using MoveKernel = void (*)(const Move& move, const std::byte* from, std::byte* to, Flow& flow);
MoveKernel move_kernel(const Move& move, bool streams);
// Whether the move is a transpose whose kernel loads and stores whole cache lines.
bool transposes_whole_lines(const Move& move);

// Runs a step on `count` adjacent elements, which may be unaligned. The result may lie exactly on
// an operand, unless the step is a cast.
using StepKernel = void (*)(const std::byte* a, const std::byte* b, const std::byte* c,
                            std::byte* to, Index count);
// These know only the steps that a plan can have.
StepKernel step_kernel(plan::Operation operation, DType from, DType to);
StepKernel cast_kernel(DType from, DType to);
StepKernel vector_kernel(plan::Operation operation, DType type);

// Makes this thread's streaming stores visible to the others.
void finish_streaming();

const char* instruction_set();

}  // namespace plica::cpu
