#pragma once

#include <plica/builders.h>

namespace plica {

// The layout of memory that a caller describes: row-major if there are no strides.
Layout borrowed_layout(const char* operation, const Shape& shape, const Strides& strides);

}  // namespace plica
