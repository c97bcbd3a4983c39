// A run of cheap steps, done a few vectors at a time. Each link works on the result of the one
// before, which stays in the processor's registers. All values have lanes of one type there: a true
// bool has all its bits set, and a narrower number is converted as it is loaded and stored.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/program.h"

namespace plica::cpu {

// How the values of a read, a register or the target lie in a chunk of rows, in bytes.
struct Spacing {
  Index row;
  Index element;           // 0 for one value a row.
  bool is_tensor = false;  // And not a register, which is in the first-level cache.
};

// Operands are positions in `Chain::places`.
struct Link {
  enum Kind : std::uint8_t {
    // These have an operand. With `kScalar` added, it is one value a row.
    kAdd = 0,
    kSubtract = 2,
    kSubtractFrom = 4,
    kMultiply = 6,
    kDivide = 8,
    kDivideInto = 10,
    kMaximum = 12,  // Of floats, or of unsigned integers.
    kMaximumOf = 14,
    kMinimum = 16,
    kMinimumOf = 18,
    kSignedMaximum = 20,
    kSignedMinimum = 22,
    kEqual = 24,
    kLess = 26,
    kGreater = 28,
    kAtMost = 30,  // Of floats alone.
    kAtLeast = 32,
    kSignedLess = 34,
    kSignedGreater = 36,
    kAnd = 38,
    kOr = 40,
    kXor = 42,
    kShiftLeft = 44,
    kShiftRight = 46,
    kSignedShiftRight = 48,
    kElse = 50,  // The operand where `condition` is false,
    kThen = 52,  // and where it is true.
    kCopy = 54,

    kSquare = 56,
    kRoot,
    kNegate,
    kMagnitude,
    kFloor,
    kCeil,
    kRound,
    kTrunc,
    kNot,
    kIsNan,
    kIsNonzero,
    kCount,  // 1 for true.
    kNothing,
    // These combine the block's vectors into one, which they write to the operand.
    kFoldSum,
    kFoldMaximum,
    kFoldMinimum,
    // With the number of a type added, these load the operand, round to it, and write the operand.
    kWiden,
    kRoundTo = kWiden + std::size(kDTypes),
    kNarrow = kRoundTo + std::size(kDTypes),
  };
  static constexpr int kScalar = 1;
  static constexpr int kNowhere = -1;

  int kind;
  int operand = 0;
  int load = kNowhere;  // Where the values come from, if not from the link before.
  int condition = 0;
  int store = kNowhere;
};

struct Chain {
  // A block has at most this many bytes of lanes.
  static constexpr Index kBlockBytes = 1024;

  struct Place {
    int index;  // Of a register, or the one after those for the target; or -1 less that of a spill.
    Spacing spacing;
    bool is_written = false;
  };

  std::vector<Link> links;
  std::vector<Place> places;
  int tensors = 0;  // So many places come first that are tensors.
  int target = 0;   // Its place, if the chain ends the program.
  int spills = 0;   // The blocks in which values wait that only the chain needs.
};

// The memory that a chain of this program may need for itself.
Index chain_scratch_bytes(const plan::Program& program);

// Whether lanes of one type are loaded from the other, and also stored as it.
constexpr bool widens(DType stored, DType lanes) {
  if (lanes == float64)
    return stored == bool_ || stored == float32 || stored == int32 || stored == int64;
  return stored == bool_ ||
         (lanes == float32 && (stored == uint8 || stored == int32 || itemsize(stored) == 2));
}
constexpr bool narrows(DType lanes, DType stored) {
  return widens(stored, lanes) && (stored == uint8 || !is_integer(stored));
}

// Steps that run together: a chain with these lanes, or else one step.
struct Run {
  Range steps;
  std::optional<DType> lanes;
};
std::vector<Run> runs_of(const plan::Program& program);

// Whether an input of a chained step may have one value a row.
bool takes_scalar(const plan::Step& step, std::size_t input);

// There is a spacing for each read and then for the target. The other registers have rows of
// `row_length` without gaps.
Chain chain_for(const plan::Program& program, Range steps, DType lanes,
                std::span<const Spacing> spacings, Index row_length);

// These change a chain that ends with a store of floats to the target. Its values go into a sum, a
// maximum or a minimum: of the vectors of each block, which must be whole, or with what is there.
Chain folding(Chain chain, plan::Operation combine, Index block_vectors);
Chain accumulating(Chain chain, plan::Operation combine);

// Runs on these elements of a chunk with rows of that length. The target may lie exactly on a read.
using ChainKernel = void (*)(const Chain& chain, std::byte* const* places, std::byte* scratch,
                             Range elements, Index row_length, int fewest_fetched);
struct ChainKernels {
  ChainKernel run = nullptr;  // Null if the instruction set has no chains.
  Index block_vectors = 0;
  Index block_elements = 0;
};
ChainKernels chain_kernels(DType lanes);

}  // namespace plica::cpu
