// The way that a tile takes from its sources to the destination.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backend/cpu/tile_shape.h"
#include "plan/plan.h"

namespace plica::cpu {

// A tile can stop at two places in scratch memory:
// - The tray has it in the order of its source. Parts fill the tray along whole cache lines, and
//   leave one dense block to be transposed, whatever gaps, steps and borders the source has.
// - The stage has it in the order of the destination, to be written with streaming stores.
struct Route {
  std::vector<Track> stops;  // In bytes of scratch memory.
  bool has_tray = false;
  bool has_stage = false;
  bool streams_stage = false;
  // Long rows need neither, and are streamed straight from the source.
  bool streams_rows = false;
  // The axis along which the rows of one stage continue those of the stage before, if any.
  std::optional<std::size_t> continued_axis;
  Index scratch_bytes = 0;
};

Route choose_route(const plan::Region& region, const MainRead& main, const Shape& tile,
                   bool streaming);

// Whether the part is a plain copy of long rows.
bool copies_long_rows(const plan::Part& part);

}  // namespace plica::cpu
