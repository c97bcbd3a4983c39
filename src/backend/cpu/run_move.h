#pragma once

#include <cstddef>

#include "backend/cpu/kernels.h"
#include "plan/program.h"

namespace plica::cpu {

void run_move(const Move& move, const std::byte* from, std::byte* to, Flow& flow);

// Runs the steps of `program` on `count` elements. `values` holds where each register's elements
// are; results go to `spare`, which has `stride` bytes per register, but the last goes to `result`
// if that is given. Returns where it is.
const std::byte* run_steps(const plan::Program& program, Index count,
                           SmallVector<const std::byte*> values, std::byte* spare, Index stride,
                           std::byte* result);

}  // namespace plica::cpu
