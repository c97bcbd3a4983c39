#pragma once

#include <plica/dtype.h>
#include <plica/small_vector.h>

namespace plica::plan {

// Memory that a box reads.
struct Read {
  int slot;
  int itemsize;
  bool constant = false;
};

// Converts register `operand` into register `result`.
struct Step {
  DType from;
  DType to;
  int operand;
  int result;
};

// What happens to each element of a box. Read `i` loads register `i`, the steps run in order, and
// the last result is written. A program without steps moves the bytes of its one read.
struct Program {
  SmallVector<Read, 2> reads;
  SmallVector<Step, 2> steps;

  int registers() const;
  // The largest element that a read or a step gives, in bytes.
  int widest() const;
  // The size of the element that is written.
  int written() const { return steps.empty() ? reads[0].itemsize : itemsize(steps.back().to); }
};

struct Conversion {
  DType from;
  DType to;
};
// The conversions that a value passes on its way to the destination, last one first.
using Conversions = SmallVector<Conversion, 4>;

Program program_for(Read read, const Conversions& conversions);

// The next type on the way from one type to another. Small floats go through float32 and complex
// numbers through their real type, which changes no result and spares most pairs a kernel.
constexpr DType next_hop(DType from, DType to) {
  const auto is_small = [](DType type) { return kind(type) == Kind::Float && itemsize(type) < 4; };
  const auto real = [](DType type) { return type == complex64 ? float32 : float64; };
  if (is_small(from)) return float32;
  if (kind(from) == Kind::Complex) {
    return to == bool_ || kind(to) == Kind::Complex ? to : real(from);
  }
  if (kind(to) == Kind::Complex) return from == real(to) ? to : real(to);
  if (is_small(to)) return from == float32 || (from == float64 && to == float16) ? to : float32;
  return to;
}

}  // namespace plica::plan
