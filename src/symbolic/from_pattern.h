// From patterns to transforms. Errors name no operation: callers put theirs in front.
#pragma once

#include <plica/transform.h>

#include <cstdint>
#include <string_view>

#include "symbolic/state.h"

namespace plica::symbolic {

// Whether axes may be on the right only. With `kReduced` they may not, and those that are on the
// left only become one more axis, the last.
enum class NewAxes : std::uint8_t { kRefused, kAllowed, kReduced };

// The pattern for inputs of `rank`, with each name a variable. The result is cached.
Transform compiled(std::string_view pattern, Index rank, NewAxes new_axes);

// The chain of `Transform(pattern, sizes)`.
Chain chain_of(std::string_view pattern, const Sizes& sizes);

// An open chain for inputs of `rank`.
Chain for_rank(const Chain& open, Index rank);

// The inverse of an open chain.
Chain inverse_of_open(const Chain& open);

}  // namespace plica::symbolic
