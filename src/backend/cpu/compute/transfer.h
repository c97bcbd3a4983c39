// A block of elements on its way into or out of a primitive's kernel.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/compute/computation.h"

namespace plica::cpu {

// A move, or else a computation.
class Transfer {
 public:
  // The maps of `block` are the target and the reads, in any order of axes. They count from the
  // addresses that `run` gets. `program` must outlive this.
  Transfer(const plan::Program& program, Box block, bool streams = false);

  Index scratch_bytes() const { return computation_ ? computation_->scratch_bytes() : 0; }

  void run(std::span<const std::byte* const> sources, std::byte* target, std::byte* scratch) const;

  std::string describe() const;

 private:
  Indices offsets_;
  Move move_;
  std::optional<Computation> computation_;
};

}  // namespace plica::cpu
