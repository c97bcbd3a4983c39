#pragma once

#include <plica/dim.h>
#include <plica/layout.h>

#include <optional>
#include <span>

#include "symbolic/arithmetic.h"

namespace plica {

extern template class BasicLayout<Dim>;
using SymbolicLayout = BasicLayout<Dim>;
std::string to_string(const SymbolicLayout& layout);

// As in layout/merge.h. What the bounds leave open is checked when the sizes are bound.
void check_stackable(const char* operation, const SymbolicView& view, const SymbolicView& below);
std::optional<SymbolicView> merge_views(const SymbolicView& top,
                                        std::span<const SymbolicView> below);

}  // namespace plica
