// A run of cheap steps on floats, done a few vectors at a time. Each link works on the result of
// the one before, which stays in the processor's registers.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"

namespace plica::cpu {

// How the values of a read, a register or the target lie in a chunk of rows, in bytes.
struct Spacing {
  Index row;
  Index element;  // 0 for one value a row.
};

// Operands are positions in `Chain::places`.
struct Link {
  // With `kScalar` added, the operand of a kind up to `kCopy` is one value a row.
  enum Kind : std::uint8_t {
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kDivide,
    kDivideInto,
    kMaximum,
    kMaximumOf,
    kMinimum,
    kMinimumOf,
    kCopy,
    kSquare,
    kRoot,
    kNegate,
    kMagnitude,
    kScalar
  };
  static constexpr int kNowhere = -1;

  int load;  // Where the values come from, if not from the link before.
  int kind;
  int operand;
  int store;
};

struct Chain {
  // Values that only the chain needs wait in one of this many blocks of its own.
  static constexpr int kSpills = 8;

  struct Place {
    int index;  // Of a register, or the one after those for the target; or -1 less that of a spill.
    Spacing spacing;
    bool is_tensor = false;  // And not a register, which is in the first-level cache.
  };

  std::vector<Link> links;
  std::vector<Place> places;
};

bool is_chainable(const plan::Step& step);

// For these steps of a program, which are all chainable and of one type. There is a spacing for
// each read and then for the target. The other registers have rows of `row_length` without gaps.
Chain chain_for(const plan::Program& program, Range steps, std::span<const Spacing> spacings,
                Index row_length);

// Runs on these elements of a chunk with rows of that length. The target may lie exactly on a read.
using ChainKernel = void (*)(const Chain& chain, std::byte* const* places, Range elements,
                             Index row_length);
ChainKernel chain_kernel(DType type);

// Combines `rows` rows of `width` elements into one, which may lie on the first. The width is a
// multiple of `kColumnsStep`.
using ColumnsKernel = void (*)(const std::byte* block, Index rows, Index width, std::byte* to);
inline constexpr Index kColumnsStep = 16;
// Null unless it is a sum, a minimum or a maximum of floats.
ColumnsKernel columns_kernel(plan::Operation operation, DType type);

}  // namespace plica::cpu
