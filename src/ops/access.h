// Writing to a tensor's memory, and handing it to others, on whatever device it is.
#pragma once

#include <plica/tensor.h>

#include "graph/source.h"

namespace plica {

void check_writable(const char* operation, const Tensor& tensor);
// Of their types and devices.
void check_assignable(const char* operation, const Tensor& target, const Tensor& values);
// As in NumPy, the values may have more axes than the target if those have size 1.
Layout broadcast_values(const char* operation, const Layout& values, const Shape& target);

struct SharedBuffer {
  Buffer first;  // The element at index 0.
  Strides strides;
  bool writable;
};

// Whether strides describe the operand once its source is memory, and it is not just a part of a
// pending source that is too large to be kept.
bool is_shareable(const Operand& operand);

// The tensor's own memory if it is shareable, and else a read-only copy on its device.
SharedBuffer share_buffer(const Tensor& tensor, bool for_writing);

// For a device whose buffers have addresses.
SharedMemory by_address(SharedBuffer shared);

}  // namespace plica
