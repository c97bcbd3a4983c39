// Turning operands into memory, so that pending work keeps the values that it was made from.
#pragma once

#include <optional>

#include "tensor/source.h"

namespace plica {

// New, uninitialised memory.
Operand allocate(const char* operation, Backend& backend, const Shape& shape, DType dtype,
                 Order order = Order::C);

// Writes `value` to memory that nothing else reads or overlaps. The shapes are equal.
void write_unshared(const Operand& destination, const Operand& value);

// Whether that would be a plain loop, with no plan.
bool is_tiny_copy(const Operand& destination, const Operand& value);

// The values of `operand` as one view of new memory. A broadcast stays one.
Operand strided_copy(const Operand& operand);

// Turns a pending source into memory.
void materialize(Source& source);

// Makes `destination` memory, and detaches the pending work that reads it.
void prepare_write(const Operand& destination);

// The same for a destination with elements, which is to be written while `value` is read. Returns
// `value`, or a snapshot of it if they overlap other than element for element.
Operand prepare_write(const Operand& destination, Operand value);

// Writes `value` to any writable destination of the same shape.
void write(const Operand& destination, const Operand& value);

// A source for `work`. Operands that are too deep in pending work are evaluated first.
std::shared_ptr<Source> defer(Pending work);

// The memory of `source`, or none while it is pending.
std::optional<Buffer> memory_of(const Source& source);

// Whether `operand` reads less than all of a source that is pending.
bool is_part_of_pending(const Operand& operand);

}  // namespace plica
