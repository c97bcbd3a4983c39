// Runs a program on a chunk of elements: one vector kernel for each step, or for a chain of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/cpu/compute/chain.h"
#include "backend/cpu/kernels.h"
#include "plan/plan.h"

namespace plica::cpu {

class Interpreter;

// The registers of one thread. Those of reads keep what they hold, so that a constant or a
// broadcast is loaded once for many chunks.
struct Registers {
  struct Held {
    const std::byte* source;
    const Interpreter* loader;  // Null if it holds one value throughout.
    Index count;
  };

  Registers(const plan::Program& program, std::byte* start, Index bytes_each);

  static Index bytes(const plan::Program& program, Index bytes_each) {
    return program.registers() * bytes_each + chain_scratch_bytes(program);
  }
  std::byte* own(std::size_t i) const { return memory + i * pitch; }

  std::byte* memory;
  Index pitch;
  std::byte* for_chains = nullptr;
  SmallVector<Held, 16> held;
  SmallVector<std::byte*, 32> places;  // Where each one's values are now, and then the target.
};

// The elements of a chunk whose registers, and `spare` more, fit the first-level cache.
Index chunk_elements(const plan::Program& program, Index spare);
Index register_pitch(const plan::Program& program, Index elements);

class Interpreter {
 public:
  // The maps of `chunk` from `plan::kFirstRead` on are the reads. `program` must outlive this.
  // With `may_space_target`, it writes rows where `plan::kDestination` has them, if it can.
  Interpreter(const plan::Program& program, Box chunk, bool may_space_target = false);

  // Lets it combine elements within each stretch of `length` while they are in vector registers.
  // Returns by what factor that shortens the result, which is 1 if it cannot.
  Index fold(plan::Operation combine, Index length);

  // Whether a target is given as that map has it. Otherwise it has no gaps.
  bool spaces_target() const { return spaces_target_; }

  // Likewise lets it combine a few rows of `width` elements into one. Returns how many, or 1.
  Index accumulate(plan::Operation combine, Index width);

  bool needs_registers() const { return stages_.size() != 1 || !loads_.empty(); }
  Index count() const { return count_; }
  const std::vector<Move>& loads() const { return loads_; }

  // Read `i` is at `bases[i] + offsets[i]`. The result, in the row-major order of the chunk, goes
  // to `target` if that is given. Returns where it is, which without steps may be its source. It
  // reports the program's cost for each element as progress.
  const std::byte* run(std::span<const std::byte* const> bases, const Index* offsets,
                       Registers& registers, std::byte* target, Flow& flow) const;

 private:
  struct Input {
    int load = -1;  // Its move, unless it is read in place.
    bool is_uniform = false;
  };

  // One step, or else a chain.
  struct Stage {
    const plan::Step* step;
    StepKernel kernel;
    bool is_uniform;  // The kernel takes one element of its second operand.
    ChainKernel chain;
    Chain links;
    Index cost;
    Index row_length;  // All of the chunk, if no operand has gaps.
  };

  bool takes_scalars(std::size_t read, bool is_uniform) const;
  std::optional<DType> float_chain() const;
  void run_accumulating(Registers& registers, Flow& flow) const;
  void add_stage(const Run& run);
  Index row_length_for(Range steps) const;
  const std::byte* load(std::size_t read, const std::byte* source, Registers& registers) const;
  void run(const Stage& stage, const Registers& registers, Range elements,
           int fewest_fetched) const;
  void run_step(const Stage& stage, std::byte* const* places, Index row, Range columns) const;

  const plan::Program* program_;
  std::vector<Run> runs_;
  Index count_;
  Index row_length_;
  int target_;
  bool spaces_target_ = false;
  std::vector<Spacing> spacings_;  // Of the reads, and then of the target.
  std::vector<Input> inputs_;
  std::vector<Move> loads_;
  std::vector<Stage> stages_;
  Chain accumulating_;  // The last stage, for rows that are added to the one before.
};

}  // namespace plica::cpu
