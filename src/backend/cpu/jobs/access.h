#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::cpu {

// A range that holds the bytes which some work reads or writes of a slot.
struct Access {
  int slot;
  Range bytes;
  bool writes;
};

// Those of a box with these sizes, whose maps start at `offsets`. Constants are left out.
inline void add_accesses(const Box& box, const plan::Program& program, plan::Read output,
                         const Shape& sizes, const Index* offsets, std::vector<Access>& accesses) {
  for (std::size_t t = 0; t < plan::kFirstRead + program.reads.size(); ++t) {
    const bool writes = t == plan::kDestination;
    const plan::Read read = writes ? output : program.reads[t - plan::kFirstRead];
    if (read.constant) continue;
    Range bytes{offsets[t], offsets[t] + read.itemsize};
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Index stride = box.maps[t].strides[i];
      (stride < 0 ? bytes.begin : bytes.end) += (sizes[i] - 1) * stride;
    }
    accesses.push_back({read.slot, bytes, writes});
  }
}

}  // namespace plica::cpu
