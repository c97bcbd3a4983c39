// Writing a routine line by line, along with its memory and its numbers.
#pragma once

#include <span>
#include <string>

#include "backend/gpu/codegen/lines.h"
#include "backend/gpu/codegen/routine.h"

namespace plica::gpu {

// Memory that a routine reads or writes.
struct Stream {
  std::string name;
  bool constant;
  bool local;

  // The word of `bytes` at an offset.
  std::string at(const std::string& offset, Index bytes) const;
};

// Sizes and strides become numbers, so that other shapes give the same text. In the text, `index`
// is a signed integer and `count` an unsigned one, wide enough for `largest`.
class RoutineText : public Lines {
 public:
  RoutineText(const Setting& setting, Index largest);

  // Its offsets count from byte `origin` of the slot.
  Stream input(std::string name, const plan::Read& read, Index origin);
  Stream output(int slot, Index origin);
  // Returns the name, which must always come with the same value.
  std::string number(const std::string& name, Index value);
  // The address of that many more bytes of local memory.
  std::string local(Index bytes);

  // Declares `remainder`, and leaves the quotient in the `count` called `dividend`. It multiplies.
  void divide(const std::string& dividend, Index divisor, const std::string& remainder);
  // Declares `prefix`0, `prefix`1, ... as the index whose row-major number is in `flat`.
  void unflatten(const std::string& flat, const Shape& sizes, const std::string& prefix);
  // Gives each work-item one index `x0`, `x1`, ... of a shape, and returns how many groups that
  // takes.
  Index one_item_each(const Shape& sizes);
  // The sum of those times the strides, which become numbers called after `name`.
  std::string offset(const std::string& prefix, std::span<const Index> strides,
                     const std::string& name);

  // Adds a function before the kernel, unless it is there.
  void define(const std::string& function);
  // Declares a constant with a new name, and returns that.
  std::string variable(const std::string& type, const std::string& value);

  // The lines that follow have their own scope.
  void end_phase();
  Routine finish(Index groups, std::string summary);

 private:
  Stream declare(Routine::Memory memory);

  Setting setting_;
  Routine routine_;
  int variables_ = 0;
};

// From its lowest value to its highest.
Index span_of(const Box& box, const AffineMap& map);
// The largest number that visiting the box takes: its volume, or the span of a map.
Index largest_number(const Box& box);

}  // namespace plica::gpu
