#pragma once

#include <plica/tensor.h>

#include <optional>
#include <string>

namespace plica {

/// How to load a file: `load(path, {.mmap = false})`.
struct LoadOptions {
  /// Mapped tensors are read-only and show later changes to the file. Others are writable copies.
  bool mmap = true;
  /// The type that the file holds. It is needed for those that npy cannot name, such as bfloat16.
  std::optional<DType> dtype = std::nullopt;
};

/// The array in a `.npy` file. Throws `OSError` if it cannot be read, `TypeError` for a type that
/// plica lacks, and `ValueError` for a damaged or foreign file.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// Writes a `.npy` file in the given order. The old file stays whole until the new one is on disk.
void save(const std::string& path, const Tensor& tensor, Order order = Order::C);

}  // namespace plica
