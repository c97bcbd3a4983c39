// Elements that are stored in chunks of one shape, each of which must be decoded as a whole.
#pragma once

#include <plica/shape.h>

#include <cstddef>

#include "base/checked.h"
#include "base/shapes.h"

namespace plica {

class ChunkedArray {
 public:
  ChunkedArray(Shape sizes, Shape chunk_sizes, int element_bytes)
      : shape(std::move(sizes)),
        chunk(std::move(chunk_sizes)),
        itemsize(element_bytes),
        grid(shape) {
    for (std::size_t i = 0; i < grid.size(); ++i) grid[i] = ceil_div(shape[i], chunk[i]);
  }
  ChunkedArray(const ChunkedArray&) = delete;
  ChunkedArray& operator=(const ChunkedArray&) = delete;
  virtual ~ChunkedArray() = default;

  // Writes the chunk at that place of the grid, row-major and in this machine's byte order. One at
  // an edge has the full shape too, with anything beyond the array. Any thread may call it.
  virtual void decode(const Indices& place, std::byte* into) const = 0;
  // Throws if what was decoded cannot be trusted, because another program has changed it.
  virtual void check_unchanged() const = 0;

  Index chunk_bytes() const { return product(chunk) * itemsize; }

  const Shape shape;
  const Shape chunk;
  const int itemsize;
  Shape grid;
};

}  // namespace plica
