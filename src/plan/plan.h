// A plan: affine loop nests that any device can run. Tiles and kernels are the back end's choice.
#pragma once

#include <optional>
#include <vector>

#include "layout/box.h"
#include "plan/expression.h"
#include "plan/follow.h"
#include "plan/program.h"

namespace plica::plan {

// The tracks of a planned box, in bytes: the destination, then one per read of its program.
inline constexpr std::size_t kDestination = 0;
inline constexpr std::size_t kFirstRead = 1;

// A box and its place in a region, whose axes it shares.
struct Part {
  Box box;
  Indices start;
  Program program;
};

// A block of the destination, with ascending strides of which the largest is outermost. Its parts
// cover it exactly, and are meant to run tile by tile together.
struct Region {
  Box box;
  std::vector<Part> parts;
};

// The fallback where boxes would be too many: follow each run of the box through the expression.
// The box's tracks are indices into the nodes `destination` and `value`.
struct Gather {
  Box box;
  NodeId destination;
  NodeId value;
  Expression expression;

  // The `count` elements from `index` on, along the box's last axis.
  Line written_from(const Indices& index, Index count) const {
    return {destination, box.tracks[0].at(index), box.tracks[0].strides.back(), count};
  }
  Line read_from(const Indices& index, Index count) const {
    return {value, box.tracks[1].at(index), box.tracks[1].strides.back(), count};
  }
};

// One trip through memory, which writes every element of its output once.
struct Pass {
  int output = 0;
  Index size = 0;
  int itemsize = 0;
  std::vector<int> inputs;
  std::vector<Region> regions;
  std::optional<Gather> gather;

  Index bytes() const { return size * itemsize; }
};

// Slots from `slots` on are scratch memory, each the output of one pass. The last pass writes the
// destination.
struct Plan {
  int slots = 0;
  std::vector<Pass> passes;
};

// What a device asks of its plans.
struct Limits {
  // The cuts that one node may make, beyond those that joins need. Planning this many boxes takes
  // about a millisecond.
  Index cuts = 1024;
  // The slots that one box or gather may read.
  std::size_t reads = 64;
};

Plan make_plan(Expression expression, const Limits& limits);

}  // namespace plica::plan
