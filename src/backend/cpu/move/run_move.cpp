#include "backend/cpu/move/run_move.h"

#include <cstdint>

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
  const bool streams = move.streams && reinterpret_cast<std::uintptr_t>(to) % kCacheLine == 0;
  run_loops(move, move_kernel(move, streams), 0, from + move.start.from, to + move.start.to, flow);
}

}  // namespace plica::cpu
