// The way that a tile takes from its sources to the destination.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backend/cpu/jobs/tile_shape.h"
#include "plan/plan.h"

namespace plica::cpu {

// A tile can pass through two buffers in scratch memory:
// - The packing buffer has it in the order of its source. Parts fill it along whole cache lines,
//   and leave one dense block to be transposed, whatever gaps, steps and borders the source has.
// - The staging buffer has it in the order of the destination, to be written with streaming stores.
struct Route {
  std::vector<AffineMap> buffers;  // In bytes of scratch memory.
  bool is_packed = false;
  bool is_staged = false;
  bool streams_staged = false;
  // Long rows need neither, and are streamed straight from the source.
  bool streams_rows = false;
  // The axis along which the staged rows of one tile continue those of the tile before, if any.
  std::optional<std::size_t> continued_axis;
  Index twin = 0;  // From a staging buffer that is streamed to the one that takes turns with it.
  Index scratch_bytes = 0;
};

Route choose_route(const plan::Region& region, const MainRead& main, const Shape& tile,
                   bool streaming);

// Whether the part is a plain copy of long rows.
bool copies_long_rows(const plan::Part& part);

}  // namespace plica::cpu
