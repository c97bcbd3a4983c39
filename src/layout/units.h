// The same bytes, counted in smaller or larger elements. Only the row-major order of the results
// is meaningful, not their shapes. The layouts must have elements.
#pragma once

#include <plica/layout.h>

#include <optional>

namespace plica {

// Reads each element of `layout` as `parts` consecutive ones.
Layout narrow(const Layout& layout, Index parts);

// Reads each `parts` consecutive elements of an unmasked layout as one. None unless they are
// adjacent in the source, and start at a multiple of `parts`.
std::optional<Layout> widen(const Layout& layout, Index parts);

}  // namespace plica
