// A program with steps, on a block of a tile.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/interpreter.h"

namespace plica::cpu {

// Shorter runs have too few whole cache lines to be streamed.
inline constexpr Index kStreamedBytes = 512;

// A read that crosses the rows of the target is first moved into their order as a whole. All else
// happens chunk by chunk.
class Computation {
 public:
  // The maps of `block` are the target and the reads, and start at 0. `program` must outlive
  // this.
  Computation(const plan::Program& program, Box block, bool streams);

  Index scratch_bytes() const { return transposed_bytes_ + Registers::bytes(program_, pitch_); }

  // The registers of the last block that ran in some scratch memory. They still hold its constants.
  struct Last {
    const Computation* computation = nullptr;
    std::optional<Registers> registers;
  };

  void run(std::span<const std::byte*> sources, std::byte* target, std::byte* scratch, Last& last,
           Flow& flow) const;

  std::string describe() const;

 private:
  struct Transposed {
    std::size_t read;
    Index place;  // In scratch memory.
    Move move;
  };

  // For one shape of chunk. Without a store, the last step writes the target.
  struct Variant {
    Interpreter interpreter;
    std::optional<Move> store;
  };

  void transpose(std::size_t read, const Shape& chunk, Box& block);
  Chunks prepare(Box block);

  const plan::Program& program_;
  bool streams_;
  std::vector<Transposed> transposed_;
  Index transposed_bytes_ = 0;
  Index pitch_ = 0;
  std::vector<Variant> variants_;
  Chunks chunks_;
};

}  // namespace plica::cpu
