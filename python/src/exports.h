// A tensor's memory as a buffer and as a NumPy array.
#pragma once

#include <memory>

#include "arguments.h"

namespace plica::python {

// A memoryview of the tensor's own memory. Raises BufferError unless the tensor can share.
nb::object memoryview_of(const Tensor& tensor);

nb::bytes bytes_of(const Tensor& tensor, Order order = Order::C);

// The owner of the tensor's memory that `object`, an array or a memoryview, shows. Null if it
// shows other memory.
std::shared_ptr<void> exported_owner(nb::handle object);

}  // namespace plica::python
