// Compiles the move kernels once per instruction set, and picks among them.
#include "backend/cpu/kernels.h"
#include "backend/cpu/move/plain_copy.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/move/move_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "backend/cpu/move/rows-inl.h"
#include "backend/cpu/move/shuffle-inl.h"
#include "backend/cpu/move/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

MoveKernel select_move_kernel(const Move& move, bool streams) {
  switch (move.family) {
    case Family::kRows:
      return streams ? stream_rows : rows_kernel(move.element);
    case Family::kStream:
      return stream_rows;
    case Family::kFill:
      return fill_kernel(move.element);
    case Family::kStepped:
      return with_size(static_cast<int>(move.element),
                       []<Index kBytes>() -> MoveKernel { return stepped<kBytes>; });
    case Family::kTranspose:
      return transpose_kernel(move, streams);
    case Family::kShuffle:
      return shuffle_kernel(move);
    case Family::kButterfly:
      return butterfly_kernel(move, streams);
  }
  return nullptr;
}

Drain::Kernel select_drain_kernel() { return drain_rows; }

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_move_kernel);
HWY_EXPORT(select_drain_kernel);
HWY_EXPORT(has_line_squares);
HWY_EXPORT(target_name);

MoveKernel move_kernel(const Move& move, bool streams) {
  return HWY_DYNAMIC_DISPATCH(select_move_kernel)(move, streams);
}
Drain::Kernel drain_kernel() { return HWY_DYNAMIC_DISPATCH(select_drain_kernel)(); }
bool transposes_whole_lines(const Move& move) {
  return HWY_DYNAMIC_DISPATCH(has_line_squares)(move);
}
const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }
void finish_streaming() { hwy::FlushStream(); }

}  // namespace plica::cpu
#endif
