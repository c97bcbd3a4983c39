// A run of sums, products and quotients of floats, done a few vectors at a time. Each link works on
// the result of the one before, which stays in the processor's registers.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/program.h"

namespace plica::cpu {

// Places are registers of the program, or the one after those for its target.
struct Link {
  // With `kScalar` added, the operand is one value for each row of the chunk.
  enum Kind : std::uint8_t {
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kDivide,
    kDivideInto,
    kSquare,
    kCopy,
    kScalar
  };
  static constexpr int kNowhere = -1;

  int load;  // Where the values come from, if not from the link before.
  int kind;
  int operand;
  int store;
  Index pitch = 0;  // Of such an operand, in bytes from row to row.
};

bool is_chainable(const plan::Step& step);

// The links for these steps of a program, which are all chainable and of one type. `pitches` has
// one for each read that is one value a row.
using Pitches = std::vector<std::optional<Index>>;
std::vector<Link> links_for(const plan::Program& program, Range steps, const Pitches& pitches);

using ChainKernel = void (*)(std::span<const Link> links, std::byte* const* places, Range elements,
                             Index row_length);
ChainKernel chain_kernel(DType type);

// Combines `rows` rows of `width` elements into one, which may lie on the first. The width is a
// multiple of `kColumnsStep`.
using ColumnsKernel = void (*)(const std::byte* block, Index rows, Index width, std::byte* to);
inline constexpr Index kColumnsStep = 16;
// Null unless it is a sum, a minimum or a maximum of floats.
ColumnsKernel columns_kernel(plan::Operation operation, DType type);

}  // namespace plica::cpu
