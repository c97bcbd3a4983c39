// A plan: affine loop nests that any device can run. Tiles and kernels are the back end's choice.
#pragma once

#include <limits>
#include <variant>
#include <vector>

#include "layout/box.h"
#include "plan/call.h"
#include "plan/expression.h"
#include "plan/follow.h"
#include "plan/program.h"

namespace plica::plan {

// The maps of a planned box, in bytes: the destination, then one per read of its program.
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
// The box's maps are indices into the nodes `destination` and `value`.
struct Gather {
  Box box;
  NodeId destination;
  NodeId value;
  Expression expression;

  // The `count` elements from `index` on, along the box's last axis.
  Line written_from(const Indices& index, Index count) const {
    return {destination, box.maps[0].at(index), box.maps[0].strides.back(), count};
  }
  Line read_from(const Indices& index, Index count) const {
    return {value, box.maps[1].at(index), box.maps[1].strides.back(), count};
  }
};

// Combines the elements of a box along the axes on which its destination stands still. Those are
// the last ones.
struct Reduction {
  // If so, the box has one more map, of each term's place among those of its result.
  bool has_places() const { return reducer.gives == Reducer::Gives::kPlace && !merges; }

  Reducer reducer;
  Box box;
  Program program;
  bool accumulates = false;     // What the destination holds is combined too.
  bool merges = false;          // It reads accumulators, and not terms.
  bool finishes = false;        // It writes results that differ from their accumulators.
  bool is_part_of_one = false;  // All that it writes goes into a single result.
};

struct Pass;

// Passes that run together, a band of rows at a time, so that what one hands to the next stays in
// the cache. They name their memory by position in `slots`.
struct Bands {
  struct Slot {
    int slot;       // In the plan.
    Index advance;  // In bytes, from band to band.
    Index scratch;  // Or, unless negative, its offset in the band's own scratch memory.
  };

  Index count = 0;
  std::vector<Pass> passes;
  std::vector<Pass> last;  // For the last band, if it has fewer rows.
  std::vector<Slot> slots;
  Index scratch_bytes = 0;
};

using Regions = std::vector<Region>;

// One trip through memory. It writes every element of its output once, except that several
// reductions may share an output.
struct Pass {
  int output = 0;
  Index size = 0;
  int itemsize = 0;
  std::vector<int> inputs;
  std::variant<Regions, Gather, Reduction, Call, Bands> work;

  Index bytes() const { return size * itemsize; }
};

// The slots are those of the results, then of the inputs, and from `slots` on of scratch memory. A
// result that is not kept comes first, and the last passes write it.
struct Plan {
  bool has_destination = true;  // Whether there is such a result.
  int results = 0;
  int slots = 0;
  int all_slots = 0;
  std::vector<Pass> passes;
};

// What a device asks of its plans.
struct Limits {
  // The cuts that one node may make, beyond those that joins need. Planning this many boxes takes
  // about a millisecond.
  Index cuts = 1024;
  // The slots that one box or gather may read.
  std::size_t reads = 32;
  // A long reduction is cut until it has this many tasks, each of up to `reduction_width` adjacent
  // results. They do not depend on the number of threads, so neither does any result.
  Index reduction_tasks = 256;
  Index reduction_width = 1024;
  // A piece has at least this many elements for each result, and in all.
  Index shortest_reduction = 256;
  Index smallest_task = 65536;
  // Fewer are not worth another pass.
  Index fewest_pieces = 2;
  // Storing this many elements and reading them back takes as long as starting a pass.
  Index elements_worth_a_pass = 4096;
  // The elements in a band, or 0 for no bands.
  Index band = 32768;
  // Fewer would leave cores idle.
  Index fewest_bands = 8;
  // The bytes that a band's passes may hand to each other.
  Index band_scratch = std::numeric_limits<Index>::max();
  // Whether passes that need only nearby rows of each other meet in the cache even without bands.
  bool has_wavefronts = true;
  // Whether a pass may run in blocks, between which a reduction's output holds its accumulators.
  bool has_blocks = false;
};

Plan make_plan(Expression expression, const Limits& limits);

}  // namespace plica::plan
