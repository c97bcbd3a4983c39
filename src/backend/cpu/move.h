// A copy of one block of bytes, with its kernel chosen and its tables built.
#pragma once

#include <plica/shape.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/cache_line.h"
#include "layout/box.h"

namespace plica::cpu {

// Byte shuffles and transposes work within blocks of this many bytes on every instruction set.
inline constexpr Index kBlock = 16;

// The tracks of a box that describes a move, in bytes.
inline constexpr std::size_t kTo = 0;
inline constexpr std::size_t kFrom = 1;

// A loop with strides in bytes. Its last turn may start early and redo part of the one before.
struct Loop {
  Index size = 1;
  Index from = 0;
  Index to = 0;
  Index last_from = 0;
  Index last_to = 0;

  // Covers `count` items, `width` at a time.
  static Loop over(Index count, Index from, Index to, Index width = 1);

  Index from_at(Index turn) const { return turn + 1 == size ? last_from : turn * from; }
  Index to_at(Index turn) const { return turn + 1 == size ? last_to : turn * to; }
};

// One block of output, whose bytes are picked out of a few blocks of input.
struct Pick {
  static constexpr int kMostLoads = 8;
  static constexpr std::uint8_t kNothing = 0x80;

  std::array<std::array<std::uint8_t, kBlock>, kMostLoads> bytes;
  std::array<Index, kMostLoads> from;
  Index to;
  int loads;
};

enum class Family : std::uint8_t {
  // Copies `element` bytes.
  kRows,
  // Does the same, but whole cache lines bypass the cache.
  kStream,
  // Repeats `element` bytes, a power of two up to a block, over `length` bytes.
  kFill,
  // Element `b` of the row at `from_rows[a]` becomes element `a` of the row at `to_rows[b]`. Rows
  // are a block long or more.
  kTranspose,
  // Makes each of `picks`: reversal, interleaving, 3-byte pixels and short strides.
  kShuffle,
};

// The kernel of `family` runs `middle` and `inner` itself, inside the `outer` loops.
struct Move {
  Family family = Family::kRows;
  Index from = 0;
  Index to = 0;
  SmallVector<Loop, 2> outer;  // Outermost first.
  Loop middle;
  Loop inner;

  Index element = 0;
  Index length = 0;
  std::vector<Index> from_rows;
  std::vector<Index> to_rows;
  std::vector<Pick> picks;
  const char* purpose = "";
};

// Chooses how to copy the elements of `box`, which have `itemsize` bytes each.
Move prepare_move(Box box, Index itemsize, bool streaming);

std::string describe(const Move& move);

}  // namespace plica::cpu
