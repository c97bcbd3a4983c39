// A copy of one block of bytes, with its kernel chosen and its tables built.
#pragma once

#include <plica/shape.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/cache_line.h"
#include "layout/box.h"

namespace plica::cpu {

// Byte shuffles and transposes work within blocks of this many bytes on every instruction set.
inline constexpr Index kBlock = 16;

// The maps of a box that describes a move, in bytes.
inline constexpr std::size_t kTo = 0;
inline constexpr std::size_t kFrom = 1;

// In bytes.
struct Offsets {
  Index from = 0;
  Index to = 0;

  friend Offsets operator+(Offsets a, Offsets b) { return {a.from + b.from, a.to + b.to}; }
};

// Its last iteration may start early, and redo part of the one before.
struct Loop {
  Index size;
  Offsets stride;
  Offsets last;

  Offsets at(Index i) const {
    return i + 1 == size ? last : Offsets{i * stride.from, i * stride.to};
  }
};

// Repeats a table of offsets for each further iteration of a loop around it.
template <class Offset, class Pick = std::identity>
void repeat_over(const Loop& loop, std::vector<Offset>& table, Pick pick = {}) {
  const std::size_t count = table.size();
  for (Index i = 1; i < loop.size; ++i) {
    const Offset shift = std::invoke(pick, loop.at(i));
    for (std::size_t k = 0; k < count; ++k) table.push_back(table[k] + shift);
  }
}

// How one block of output takes its bytes from a few blocks of input.
struct ShuffleMask {
  static constexpr int kMostLoads = 16;
  static constexpr int kMostShared = 4;  // Their shuffles just fit the registers.
  static constexpr std::uint8_t kNothing = 0x80;

  alignas(kBlock) std::array<std::array<std::uint8_t, kBlock>, kMostLoads> bytes;
  std::array<Index, kMostLoads> from;
  Index to;
  int loads;
};

// The masks of a cell share their input, so they alternate while it is in the first-level cache.
inline constexpr std::size_t kShuffleBatch = 32;

// How the windows of a cell's source become those of its destination, in stages that each make two
// vectors from the bytes of two.
struct Butterfly {
  static constexpr Index kWindow = 64;
  static constexpr Index kMostWays = 16;  // More vectors would not fit the registers.

  Index ways = 0;
  std::uint64_t loaded = 0;  // The bytes of a window that belong to the move.
  std::uint64_t stored = 0;
  // The cells of the table that need no masks, which double the time of a load or a store on Zen 5.
  Range unmasked = {};
  std::vector<std::array<std::uint8_t, kWindow>> indices = {};  // Two for each stage.
};

enum class Family : std::uint8_t {
  // Copies `element` bytes.
  kRows,
  // Does the same, but whole cache lines bypass the cache.
  kStream,
  // Repeats `element` bytes, a power of two up to a block, over the cell.
  kFill,
  // Fills the cell with elements that lie `step` bytes apart.
  kStepped,
  // Element `b` of the row at `from_rows[a]` becomes element `a` of the row at `to_rows[b]`. Rows
  // are a block long or more.
  kTranspose,
  // Makes a block with each of `masks`: reversal, interleaving, 3-byte pixels and short strides.
  kShuffle,
  // Does the same with whole vectors, and steps in the destination too. `butterfly` takes the
  // windows at `from_rows` to those at `to_rows`.
  kButterfly,
};

// The kernel of `family` moves one cell for each entry of `offset_table`, inside the `loops`.
struct Move {
  Family family = Family::kRows;
  Offsets start;
  SmallVector<Loop, 2> loops;  // Outermost first.
  std::vector<Offsets> offset_table;
  Index cell_bytes = 0;
  double cell_cost = 0;  // Roughly, in instructions.

  Index element = 0;
  Index step = 0;
  std::vector<Index> from_rows;
  std::vector<Index> to_rows;
  std::vector<ShuffleMask> masks;
  Butterfly butterfly;
  // A transpose finishes so many rows of its destination before it goes on to others.
  Index panel = 0;
  bool shares_loads = false;  // All masks take their bytes from the same blocks.
  bool streams = false;  // It writes whole lines, and is to bypass the cache if they are aligned.
  const char* purpose = "";
};

inline double cost_per_byte(const Move& move) {
  return move.cell_cost / static_cast<double>(move.cell_bytes);
}

// Chooses how to copy the elements of `box`, which have `itemsize` bytes each.
Move prepare_move(Box box, Index itemsize);
// The same, from and to these strides.
Move move_between(const Shape& sizes, const Strides& from, const Strides& to, Index itemsize);
// The move for a box of contiguous rows that are to bypass the cache.
Move prepare_stream(Box box, Index itemsize);

// Whether the move's kernel stores only whole cache lines, given a target that starts one.
bool writes_whole_lines(const Move& move);

// The panel with which such a move is to stream.
Index panel_for(const Move& move);

// The bytes that a block has in a row, and the number of its outer axes, which break that row.
struct Row {
  Index bytes;
  std::size_t outer_axes;
};
Row row_of(const Shape& sizes, const Strides& strides, Index itemsize);

Strides dense_strides(const Shape& sizes, Index itemsize);
bool is_dense(const Shape& sizes, const Strides& strides, Index itemsize);

std::string describe(const Move& move);

}  // namespace plica::cpu
