// A cell is the few elements that one work-item writes with one access. The kernel families differ
// in how they find a cell's reads, and share the rest.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "backend/gpu/codegen/routine_text.h"

namespace plica::gpu {

// A box as the families take it. It has an axis.
struct Work {
  Box box;
  plan::Program program;
  Setting setting;

  int itemsize(std::size_t map) const;
  int slot(std::size_t map) const;
  // The offset of a map from an aligned address.
  Index start(std::size_t map) const;
  // The widest access, of at most `most` bytes, that is aligned `shift` bytes after the map's
  // start and at any multiples of the strides from there.
  Index word(std::size_t map, Index most, Index shift, std::span<const Index> strides) const;
  Stream declare(RoutineText& text, std::size_t map, Index origin) const;
};

// The largest power of two, up to `most`, that divides all the numbers.
Index alignment(Index most, std::initializer_list<Index> numbers, std::span<const Index> more = {});

inline std::span<const Index> outer_strides(const AffineMap& map) {
  return {map.strides.data(), map.strides.size() - 1};
}

// How the elements of a cell lie in the memory of a read.
struct Spread {
  Index stride;  // In bytes.
  Index word;    // The bytes that one access takes.
  // Small adjacent elements of unknown alignment come as the aligned words of `kSkewedWord` around
  // them, so that many bytes at either end of the cell must be readable.
  bool skewed = false;
};
inline constexpr Index kSkewedWord = 4;

// Loads elements, of which the first is at `offset`, into those `places` of the array `values`.
void load_cell(RoutineText& text, const Stream& stream, const std::string& offset, int itemsize,
               Spread spread, Range places, const std::string& values);

// Runs the program on each element of the arrays called `in0_cell` and so on, followed by `suffix`,
// and declares the array of `results`.
void compute_cell(RoutineText& text, const plan::Program& program, Index count,
                  const std::string& suffix, const std::string& results = "results");

// Stores an array with one access.
void store_cell(RoutineText& text, const Stream& out, const std::string& offset, int itemsize,
                Index count, const std::string& values);

// "in0", or "out".
std::string stream_name(std::size_t map);

}  // namespace plica::gpu
