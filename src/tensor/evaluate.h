// Turning operands into memory, and work into pending sources.
#pragma once

#include <optional>

#include "runtime/execute.h"
#include "tensor/source.h"

namespace plica {

// New, uninitialised memory.
Operand allocate(const char* operation, Backend& backend, const Shape& shape, DType dtype,
                 Order order = Order::C);

// Writes `value` to memory that no other work reads, and that `value` overlaps at most element for
// element. The shapes are equal.
void write_unshared(const Operand& destination, const Operand& value,
                    Destination state = Destination::kFresh);
inline void overwrite(const Operand& destination, const Operand& value) {
  write_unshared(destination, value, Destination::kInUse);
}

// Whether that would be a plain loop, with no plan.
bool is_tiny_copy(const Operand& destination, const Operand& value);

// The values of `operand` as one view of new memory. A broadcast stays one.
Operand strided_copy(const Operand& operand);

// The same for a caller who may go on to read other parts. The scans and small reductions under the
// part, which those would need too, become memory.
Operand copy_of_part(const Operand& operand);

// The values of `operand` in memory of their own: its elements, or the stretch of its source that
// it reads if that is less, as under overlapping windows.
Operand snapshot(const Operand& operand);

// Turns a pending source into memory.
void materialize(Source& source);

// A source for `work`. Operands that are too deep in pending work are evaluated first.
std::shared_ptr<Source> defer(Pending work);

// The memory of `source`, or none while it is pending, and for an opened file.
std::optional<Buffer> memory_of(const Source& source);
bool is_file(const Source& source);

// Whether `operand` reads less than all of a source that is pending.
bool is_part_of_pending(const Operand& operand);

}  // namespace plica
