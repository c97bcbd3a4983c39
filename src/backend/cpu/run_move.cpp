#include "backend/cpu/run_move.h"

namespace plica::cpu {
namespace {

void run_loops(const Move& move, MoveKernel kernel, std::size_t depth, const std::byte* from,
               std::byte* to, Flow& flow) {
  if (depth == move.loops.size()) return kernel(move, from, to, flow);
  const Loop& loop = move.loops[depth];
  for (Index i = 0; i < loop.size; ++i) {
    run_loops(move, kernel, depth + 1, from + loop.at(i).from, to + loop.at(i).to, flow);
  }
}

}  // namespace

void run_move(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  run_loops(move, move_kernel(move), 0, from + move.start.from, to + move.start.to, flow);
}

const std::byte* run_steps(const plan::Program& program, Index count,
                           SmallVector<const std::byte*> values, std::byte* spare, Index stride,
                           std::byte* result) {
  values.resize(program.registers());
  const std::byte* last = values[0];
  for (const plan::Step& step : program.steps) {
    const bool is_last = &step == &program.steps.back();
    std::byte* const to = is_last && result != nullptr ? result : spare + step.result * stride;
    cast_kernel(step.from, step.to)(values[step.operand], to, count);
    last = values[step.result] = to;
  }
  return last;
}

}  // namespace plica::cpu
