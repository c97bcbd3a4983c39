// Writing to memory, so that pending work keeps the values that it was made from.
#pragma once

#include "graph/source.h"

namespace plica {

// While a write is under way its destination counts as exposed, because a signal handler can make
// readers of it after the others have been detached.
class Writing {
 public:
  explicit Writing(const Operand& destination) : source_(*destination.source) { ++source_.exports; }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing() { --source_.exports; }

 private:
  Source& source_;
};

// Makes `destination` memory, and detaches the pending work that reads it.
void prepare_write(const Operand& destination);

// The same for a destination with elements, which is to be written while `value` is read. Returns
// `value`, or a snapshot of it if they overlap other than element for element, or if it takes so
// long that it must be possible to interrupt it, which a write is not.
Operand prepare_write(const Operand& destination, Operand value);

// Writes `value` to any writable destination of the same shape.
void write(const Operand& destination, const Operand& value);

}  // namespace plica
