#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "layout/box.h"
#include "layout/runs.h"

namespace plica {

// Cuts and factors boxes until division, remainder and masks are affine on each piece. Both merging
// and planning rest on it. Some boxes fall into very many pieces, so it has a budget of cuts; once
// that is `exhausted`, its results are incomplete and must be dropped.
class Splitter {
 public:
  explicit Splitter(Index budget) : budget_(budget) {}

  Index budget() const { return budget_; }
  bool exhausted() const { return budget_ < 0; }

  // Pieces of `box` in which `map`, which is never negative, has become its quotient by
  // `divisor`, and a new last map holds the remainder.
  std::vector<Box> divide(Box box, std::size_t map, Index divisor);

  // Pieces of `box` in which `map` never crosses one of the ascending `edges`.
  std::vector<Box> separate(Box box, std::size_t map, std::span<const Index> edges);

  // Reads `view` at the row-major indices in `map`. Pieces go to `valid`, with the view's
  // positions in that map, or unchanged to `padding`.
  void read_through(Box box, std::size_t map, const Runs& view, std::vector<Box>& valid,
                    std::vector<Box>& padding);

 private:
  void cut(Box box, std::size_t axis, Index count, std::vector<Box>& work);
  void cut_to_fit(Box box, const AffineMap& map, Range allowed, std::vector<Box>& work);
  bool factor_period(Box& box, const AffineMap& remainder, Index divisor, std::vector<Box>& work);

  Index budget_;
};

// The step by which a remainder moves when its dividend moves by `stride`, `count` - 1 times.
// It is the one that stays within the divisor, if any does.
Index remainder_step(Index remainder, Index stride, Index count, Index divisor);

// How many of the values `start`, `start + step`, ... lie in `allowed` before one does not, up to
// `count`. The first must lie in it.
Index steps_within(Index start, Index step, Index count, Range allowed);

// The range between the two neighbouring `edges` that holds `value`.
Range between_edges(std::span<const Index> edges, Index value);

}  // namespace plica
