// A cell is the few elements that one work-item writes with one access. The kernel families differ
// in how they find a cell's reads, and share the rest.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "backend/gpu/kernel_text.h"

namespace plica::gpu {

// A box as the families take it. Its axes are in the order of the destination, and there is one.
struct Work {
  Box box;
  plan::Program program;
  Setting setting;

  int itemsize(std::size_t track) const;
  // The offset of a track from an aligned address.
  Index start(std::size_t track) const;
  Stream declare(KernelText& text, std::size_t track, Index origin) const;
};

// The largest power of two, up to `most`, that divides all the numbers.
Index alignment(Index most, std::initializer_list<Index> numbers, std::span<const Index> more = {});

// How the elements of a cell lie in the memory of a read.
struct Spread {
  Index stride;  // In bytes.
  Index word;    // The bytes that one access takes.
};

// Loads `count` elements, of which the first is at `offset`, into the array `values`.
void load_cell(KernelText& text, const Stream& stream, const std::string& offset, int itemsize,
               Spread spread, Index count, const std::string& values);

// Runs the program on each element of the arrays called `in0_cell` and so on, followed by `suffix`,
// and stores the results at `offset`.
void store_cell(KernelText& text, const Stream& out, const std::string& offset,
                const plan::Program& program, Index count, const std::string& suffix);

// "in0", or "out".
std::string stream_name(std::size_t track);

}  // namespace plica::gpu
