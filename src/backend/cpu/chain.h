// A run of sums, products and quotients of floats, done a few vectors at a time. Each link works on
// the result of the one before, which stays in the processor's registers.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"

namespace plica::cpu {

struct Link {
  // The first have a twin, `kScalar` further on, whose operand is one value.
  enum Kind : std::uint8_t {
    kLoad,
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kDivide,
    kDivideInto,
    kScalar,
    kSquare = 2 * kScalar,
    kStore
  };

  int kind;
  int place;  // A register of the program, or the one after those for its target.
};

bool is_chainable(const plan::Step& step);

// The links for these steps of a program, which are all chainable and of one type. `is_uniform` says
// which reads are one value.
std::vector<Link> links_for(const plan::Program& program, Range steps, const std::vector<bool>& is_uniform);

using ChainKernel = void (*)(std::span<const Link> links, std::byte* const* places, Range elements);
ChainKernel chain_kernel(DType type);

// Combines `rows` rows of `width` elements into one, which may lie on the first. The width is a
// multiple of `kColumnsStep`.
using ColumnsKernel = void (*)(const std::byte* block, Index rows, Index width, std::byte* to);
inline constexpr Index kColumnsStep = 16;
// Null unless it is a sum, a minimum or a maximum of floats.
ColumnsKernel columns_kernel(plan::Operation operation, DType type);

}  // namespace plica::cpu
