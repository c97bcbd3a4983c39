// Bringing the bytes of a box between a file and a buffer, in few and long runs.
#pragma once

#include <limits>

#include "layout/box.h"
#include "runtime/buffer.h"

namespace plica {

// The runs of a file that a track touches. In the buffer they lie one after the other.
struct Staging {
  // `track` counts bytes. A run spans short gaps, but only up to a length of `longest_with_gaps`.
  Staging(const Shape& sizes, const Track& track, Index itemsize,
          Index longest_with_gaps = std::numeric_limits<Index>::max());

  Index runs() const;
  Index bytes() const { return runs() * run; }

  void read(const Buffer& from, std::byte* buffer) const;
  void write(const std::byte* buffer, const Buffer& to) const;

  Index first;            // The lowest offset in the file.
  Index run;              // In bytes.
  bool has_gaps = false;  // Whether a run has bytes that are not the track's.
  Box starts;             // Its one track is the offset of each run.
  Track staged;           // The track, within the buffer.
};

}  // namespace plica
