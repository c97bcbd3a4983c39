#pragma once

#include <plica/view.h>

#include <optional>
#include <span>

namespace plica {

// Follows a row-major index down through `views`, which are given bottom first. None for padding.
std::optional<Index> position_through(std::span<const View> views, Index flat);

// Requires that the valid positions of `view` are row-major indices into `below`.
void check_stackable(const char* operation, const View& view, const View& below);

// The one view equal to `top` read through `below`, which is given bottom first.
std::optional<View> merge_views(const View& top, std::span<const View> below);

}  // namespace plica
