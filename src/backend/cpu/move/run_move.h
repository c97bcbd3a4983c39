#pragma once

#include <cstddef>

#include "backend/cpu/kernels.h"

namespace plica::cpu {

void run_move(const Move& move, const std::byte* from, std::byte* to, Flow& flow);

}  // namespace plica::cpu
