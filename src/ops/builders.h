#pragma once

#include <plica/builders.h>

#include <vector>

#include "base/opened_file.h"

namespace plica {

// These bytes of a file as read-only uint8. They are read when they are needed, and never kept.
Tensor opened_bytes(const std::shared_ptr<const File>& file, Range bytes);

// The opened files under a tensor, each once.
std::vector<std::shared_ptr<const OpenedFile>> files_read_by(const Tensor& tensor);

// The layout of memory that a caller describes: row-major if there are no strides.
Layout borrowed_layout(const char* operation, const Shape& shape, const Strides& strides);

// The same, for memory whose element at index 0 is at `data`. Throws if it leaves the addresses.
Layout layout_at(const char* operation, const void* data, DType dtype, const Shape& shape,
                 const Strides& strides);

}  // namespace plica
