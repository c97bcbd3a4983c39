// The kernels of the best instruction set that this machine has.
#pragma once

#include <plica/dtype.h>

#include <atomic>
#include <cstddef>

#include "backend/cpu/move/drain.h"
#include "backend/cpu/move/lookahead.h"
#include "backend/cpu/move/move.h"
#include "plan/operations.h"

namespace plica::cpu {

// Moves report this often, so that a lookahead fetches only a few lines at once.
inline constexpr Index kReportBytes = 512;

// What ties a tile's moves to the tiles before and after it.
struct Flow {
  bool is_fetching() const { return !ahead.is_idle() || !second.is_idle(); }
  [[gnu::always_inline]] void progress(Index amount) {
    ahead.progress(amount);
    second.progress(amount);
    behind.progress(amount);
  }

  Lookahead ahead;
  Lookahead second;  // Of another read, of the destination, or of what a move is about to load.
  Drain behind;
  // If set, these take the place of a butterfly's own.
  const Index* from_rows = nullptr;
  // A chain fetches ahead if it reads and writes at least this many tensors.
  int fewest_fetched = 1;
  // Set once the one result of a reduction is known, so that its other tasks can stop.
  std::atomic<bool>* is_decided = nullptr;
};

// Runs a move's offset table. It reads and writes unaligned memory, writes only the move's own
// bytes, and reads only between bytes that the move needs.
using MoveKernel = void (*)(const Move& move, const std::byte* from, std::byte* to, Flow& flow);
MoveKernel move_kernel(const Move& move, bool streams);
bool has_butterflies();
MoveKernel butterfly_kernel(const Move& move, bool streams);
Drain::Kernel drain_kernel();
// Whether the move is a transpose that has a kernel which loads and stores whole cache lines.
bool transposes_whole_lines(const Move& move);

// Runs a step on `count` adjacent elements, which may be unaligned. The result may lie exactly on
// an operand, unless the step is a cast.
using StepKernel = void (*)(const std::byte* a, const std::byte* b, const std::byte* c,
                            std::byte* to, Index count);
// These know only the steps that a plan can have.
StepKernel step_kernel(plan::Operation operation, DType from, DType to);
// Null unless there is a faster one for a second operand of just one element.
StepKernel uniform_kernel(plan::Operation operation, DType type);

// Converts adjacent elements to other memory, by as many casts as that takes.
void convert_elements(DType from_type, const std::byte* from, DType to_type, std::byte* to,
                      Index count);

// The families among which `step_kernel` chooses. The last two give null for what they lack.
StepKernel cast_kernel(DType from, DType to);
StepKernel loop_kernel(plan::Operation operation, DType type);
StepKernel math_kernel(plan::Operation operation, DType type);
StepKernel division_kernel(plan::Operation operation, DType type);

// Makes this thread's streaming stores visible to the others.
void finish_streaming();

const char* instruction_set();

}  // namespace plica::cpu
