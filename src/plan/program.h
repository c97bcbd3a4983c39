#pragma once

#include <plica/dtype.h>
#include <plica/small_vector.h>

#include <array>
#include <span>
#include <vector>

#include "plan/operations.h"

namespace plica::plan {

inline constexpr int kNoSlot = -1;

// Memory that a box reads.
struct Read {
  int slot;
  int itemsize;
  bool constant = false;
};

// An operation on registers that hold the type `from`.
struct Step {
  Operation operation;
  DType from;
  DType to;
  std::array<int, 3> operands;
  int result;

  std::span<const int> inputs() const { return std::span(operands).first(arity(operation)); }
};

// What happens to each element of a box. Read `i` loads register `i`, the steps run in order, and
// the last result is written. A program without steps moves the bytes of its one read. No step
// writes the register of a read, or one of its own operands.
struct Program {
  SmallVector<Read, 2> reads;
  SmallVector<Step, 2> steps;

  int registers() const;
  // The largest element that a read or a step gives, in bytes.
  int widest() const;
  // Of all steps, in additions.
  int cost() const;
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

// A program as it is found: from its result, which is value 0, down to its reads.
class Draft {
 public:
  // Each says how `value` is made, and returns the new values that it is made from.
  std::array<int, 3> compute(int value, Operation operation, DType type);
  int convert(int value, Conversion conversion);
  // The two values have turned out to be equal.
  void replace(int value, int by);

  // Read `i` gives `values[i]`.
  Program finish(SmallVector<Read, 2> reads, std::span<const int> values) const;

 private:
  std::vector<Step> steps_;  // Of values, the last one first.
  int values_ = 1;
};

// The next type on the way from one type to another. Small floats go through float32 and complex
// numbers through their real type, which changes no result and spares most pairs a kernel.
constexpr DType next_hop(DType from, DType to) {
  if (is_small_float(from)) return float32;
  if (kind(from) == Kind::Complex) {
    return to == bool_ || kind(to) == Kind::Complex ? to : real_type(from);
  }
  if (kind(to) == Kind::Complex) return from == real_type(to) ? to : real_type(to);
  if (is_small_float(to))
    return from == float32 || (from == float64 && to == float16) ? to : float32;
  return to;
}

}  // namespace plica::plan
