// Draws cells as SVG.
#pragma once

#include <plica/shape.h>

#include <optional>
#include <string>
#include <vector>

namespace plica {

inline constexpr Index kMostDrawn = 1024;

struct Drawing {
  struct Cell {
    std::size_t source;
    Index position;
  };

  struct Source {
    Index row_length = 0;  // 0 if it has no rows.
    bool is_computed = false;
  };

  Shape shape;
  std::vector<std::optional<Cell>> cells;  // In row-major order. None is padding.
  std::vector<Source> sources;
};

std::string svg_of(const Drawing& drawing);

}  // namespace plica
