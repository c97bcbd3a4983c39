#pragma once

#include <plica/shape.h>

#include <cstddef>

namespace plica {

// An index along an axis of `size`, as a number from 0.
Index checked_index(Index index, std::size_t axis, Index size);

}  // namespace plica
