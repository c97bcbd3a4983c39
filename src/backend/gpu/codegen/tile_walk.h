// The order in which a group visits a tile in one map's memory.
#pragma once

#include <vector>

#include "backend/gpu/codegen/cells.h"

namespace plica::gpu {

// Coordinates count along ascending addresses, and there is one for each axis of the box.
//
// Work-item `i` begins with word `i` of the walk. Each of its iterations adds the same coordinates
// for all work-items, and no sum carries into the next axis. So a work-item divides once, and its
// iterations differ by constants.
class Walk {
 public:
  // No word has more than `widest` bytes.
  Walk(const Work& work, const Shape& tile, std::size_t of_map, Index widest);

  Index per_word() const { return word / itemsize; }
  // Those of the element that is number `element` in the walk.
  Indices coordinates(Index element) const;
  // The bytes from the start of the tile, if it lies densely in the order of this walk, to the
  // element at an index of the box. It is affine in the index.
  Index dense(const Indices& index) const;

  // Keeps at most that many iterations, a batch, which loops then repeat over the tile.
  void limit_batch(Index most);
  bool is_looped(Index axis) const { return batch[axis] < sizes[axis]; }
  // The coordinate at which the last batch begins.
  Index last_batch(Index axis) const { return (sizes[axis] - 1) / batch[axis] * batch[axis]; }

  std::size_t map;
  Index itemsize;
  Shape sizes;                  // The tile's.
  std::vector<bool> backwards;  // Whether coordinates run against the box's indices.
  Axes axes;                    // Those that it moves along, the fastest first.
  Strides pitches;              // In elements of the walk.
  Index size = 1;               // In elements.
  Index run = 1;    // The elements that are adjacent in memory. Axes of smaller pitch are in it.
  Index word;       // The bytes of one access.
  Index origin;     // The offset of the first tile's first element.
  Index items = 1;  // The work-items that take part.
  Shape reach;      // Their first words have coordinates below this.
  Shape batch;      // The iterations have coordinates below this.
  std::vector<Indices> iterations;

 private:
  Index chunk_of(Index axis, Index group_size) const;
  bool deal_out(Index group_size);
};

// Whether the tile takes all of a short axis, whose size is then part of the text.
bool is_whole(const Box& box, const Shape& tile, Index axis);

// Local memory skips `gap` bytes after each `period`, so that work-items meet in fewer banks.
struct Skips {
  Index period;
  Index gap;

  Index place(Index dense) const;
  // The bytes of one access, for a word that is stored.
  Index piece(Index word) const;
};

// For a tile that is stored in the order of `staged`, and read in that of `written`.
Skips choose_skips(const Walk& staged, const Walk& written);

}  // namespace plica::gpu
