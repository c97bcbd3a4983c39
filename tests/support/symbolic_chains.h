// Seeded random chains of moves over symbolic sizes.
#pragma once

#include <plica/plica.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {

Indices bound(const Dims& dims, const Sizes& sizes);

// The positions that a stack of symbolic views reads for these sizes.
Cells cells_of(const std::vector<SymbolicView>& views, const Sizes& sizes);

// Each set includes those before it.
enum class SymbolicMoves : std::uint8_t { kSplices, kPermutes, kInvertible, kAll };

struct SymbolicChain {
  // The moves are valid for `witness`, and may or may not be for other sizes.
  SymbolicChain(Random& random, SymbolicMoves moves, Index most_steps);

  // Other values within the bounds of the variables.
  Sizes random_sizes(Random& random) const;
  // Those of `sizes` that `user` has.
  static Sizes used_by(const Transform& user, Sizes sizes);
  // Binds the arguments, and then moves. Throws if a move is not valid for `sizes`.
  Layout bound_then_moved(const Sizes& sizes) const;

  Dims variables;
  Sizes witness;
  Transform transform{Dims()};
  std::vector<std::function<Layout(const Layout&, const Sizes&)>> concrete_moves;
  std::vector<Splice> splices;
};

}  // namespace plica::testing
