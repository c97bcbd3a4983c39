// Writing to memory, so that pending work keeps the values that it was made from.
#pragma once

#include "graph/source.h"

namespace plica {

// Makes `destination` memory, and detaches the pending work that reads it.
void prepare_write(const Operand& destination);

// The same for a destination with elements, which is to be written while `value` is read. Returns
// `value`, or a snapshot of it if they overlap other than element for element.
Operand prepare_write(const Operand& destination, Operand value);

// Writes `value` to any writable destination of the same shape.
void write(const Operand& destination, const Operand& value);

}  // namespace plica
