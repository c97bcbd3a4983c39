// Runs a program on a chunk of elements, one vector kernel a step.
#pragma once

#include <span>
#include <vector>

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

  Registers(std::byte* start, Index bytes_each, std::size_t reads)
      : memory(start), pitch(bytes_each), held(reads, {nullptr, nullptr, 0}) {}

  std::byte* operator[](std::size_t i) const { return memory + i * pitch; }

  std::byte* memory;
  Index pitch;
  SmallVector<Held, 16> held;
};

// The elements of a chunk whose registers, and `spare` more, fit the first-level cache.
Index chunk_elements(const plan::Program& program, Index spare);
Index register_pitch(const plan::Program& program, Index elements);

// Where the reads of a program are: the slots, and the offsets from them.
struct Sources {
  std::span<const std::byte* const> bases;
  const Index* offsets;
  const Index* later = nullptr;  // Those of a chunk that is worth fetching now.
};

class Interpreter {
 public:
  // The tracks of `chunk` from `plan::kFirstRead` on are the reads. It must outlive neither
  // `program`, nor a change of the instruction set.
  Interpreter(const plan::Program& program, const Box& chunk);

  Index count() const { return count_; }
  const std::vector<Move>& loads() const { return loads_; }

  // The result, in the row-major order of the chunk, goes to `target` if that is given. Returns where
  // it is, which for a program without steps may be its source.
  const std::byte* run(const Sources& sources, Registers& registers, std::byte* target, Flow& flow) const;

 private:
  struct Input {
    int load = -1;  // Its move, unless it is read in place.
    bool is_uniform = false;
    std::vector<Index> lines = {};
  };

  const std::byte* load(std::size_t read, const std::byte* source, Registers& registers) const;

  const plan::Program* program_;
  Index count_;
  std::vector<Input> inputs_;
  std::vector<Move> loads_;
  std::vector<StepKernel> kernels_;
};

}  // namespace plica::cpu
