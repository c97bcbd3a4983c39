// Turning operands into memory.
#pragma once

#include <optional>
#include <vector>

#include "graph/source.h"
#include "runtime/execute.h"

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

// The values of `operand` in memory of their own: its elements, or the stretch of its source that
// it reads if that is less, as under overlapping windows.
Operand snapshot(const Operand& operand);

// Turns those that are pending into memory, in one plan for each device.
void materialize(std::vector<std::shared_ptr<Source>> sources);
void materialize(Source& source);

// The memory of `source`, or none while it is pending, and for an opened file.
std::optional<Buffer> memory_of(const Source& source);

// Whether `operand` reads less than all of a pending source that is too large to be kept.
bool is_part_of_huge(const Operand& operand);

}  // namespace plica
