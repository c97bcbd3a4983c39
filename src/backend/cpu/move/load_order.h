#pragma once

#include <vector>

#include "backend/cpu/move/move.h"

namespace plica::cpu {

// A byte of nearly each cache line that the move reads, in the order in which its kernel does.
std::vector<Index> lines_in_load_order(const Move& move);

}  // namespace plica::cpu
