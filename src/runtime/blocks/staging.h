// Bringing the bytes of a box between a file and a buffer, in few and long runs.
#pragma once

#include <limits>

#include "layout/box.h"
#include "runtime/buffer.h"

namespace plica {

// The runs of a file that a map touches. In the buffer they lie one after the other.
struct Staging {
  // `map` counts bytes. A run spans short gaps, but only up to a length of `longest_with_gaps`.
  Staging(const Shape& sizes, const AffineMap& map, Index itemsize,
          Index longest_with_gaps = std::numeric_limits<Index>::max());

  // The same, but the runs of a chunked file span no gaps, which might hold other chunks.
  static Staging for_reading(const Buffer& from, const Shape& sizes, const AffineMap& map,
                             Index itemsize, Index longest_with_gaps);

  Index runs() const;
  Index bytes() const { return runs() * run; }

  void read(const Buffer& from, std::byte* buffer) const;
  void write(const std::byte* buffer, const Buffer& to) const;

  Index first;            // The lowest offset in the file.
  Index run;              // In bytes.
  bool has_gaps = false;  // Whether a run has bytes that are not the map's.
  Box starts;             // Its one map is the offset of each run.
  AffineMap staged;       // The map, within the buffer.
};

}  // namespace plica
