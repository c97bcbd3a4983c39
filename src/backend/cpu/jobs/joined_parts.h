// Parts that interleave, such as the planes of a stack along the last axis, as one move.
#pragma once

#include <optional>
#include <span>

#include "backend/cpu/move/move.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

// The region as one part, if its parts are copies that differ only in their source and their place
// on one axis, which a tile covers. Where the sources lie is not known yet, so that axis gets a
// stride beyond all memory.
std::optional<plan::Region> joined(const plan::Region& region, const Shape& tile);

// Whether a move of such a part has that stride only in its `from_rows`.
bool reads_sources_by_rows(const Move& move);

// Those rows for the real sources of `region`, from the first one.
using Rows = SmallVector<Index, Butterfly::kMostWays>;
Rows rows_in_sources(const Move& move, const plan::Region& region, std::span<const Buffer> slots);

}  // namespace plica::cpu
