// Which positions a layout touches.
#pragma once

#include <plica/layout.h>

#include <span>

namespace plica {

// The smallest range that holds every valid position of `view`; empty if there is none.
Range reach(const View& view);

// A range that holds the valid positions of the row-major indices in `indices`.
Range reach(const View& view, Range indices);

// The same through a stack of views, of which the bottom one comes first.
Range reach(std::span<const View> views, Range indices);

// Each axis that only repeats is cut to one index.
Layout without_broadcast(const Layout& layout);

// Whether each index provably has a position of its own. It may say no for interleaved axes.
bool is_one_to_one(const Layout& layout);

}  // namespace plica
