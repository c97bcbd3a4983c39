// Fusing the work before and after a primitive into its pass.
#pragma once

#include <optional>

#include "plan/plan.h"

namespace plica::plan {

// `inner.maps[key]` lays the elements of `inner` side by side, with `itemsize` bytes each, and
// `box.maps[map]` points at them. Returns `box` with each other map of `inner` added, if those are
// affine on it. Its axes may be factored for that, except the last `whole_axes`.
std::optional<Box> composed(Box box, std::size_t map, std::size_t whole_axes, Box inner,
                            std::size_t key, Index itemsize);

// A pass that alone reads the results of a call, and each of them once, becomes its epilogue.
void fuse_epilogues(Plan& plan, const Limits& limits);

}  // namespace plica::plan
