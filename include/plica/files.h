#pragma once

#include <plica/archive.h>
#include <plica/tensor.h>

#include <functional>
#include <optional>
#include <string>

namespace plica {

/// Is called now and then during long work, on the thread that asked for it, with the bytes that
/// are done and all of them. If it throws, the work stops and leaves all files as they were.
using Progress = std::function<void(Index done, Index total)>;

/// How to load a file: `load(path, {.mmap = false})`.
struct LoadOptions {
  /// Mapped tensors are read-only and show later changes to the file. Others are writable copies.
  bool mmap = true;
  /// The type that the file holds. It is needed for those that npy cannot name, such as bfloat16.
  /// In an archive it applies to just those.
  std::optional<DType> dtype = std::nullopt;
  /// With a shape, of which one size may be -1, the file is raw: row-major, little-endian elements
  /// of `dtype` from byte `offset` on.
  std::optional<Shape> shape = std::nullopt;
  Index offset = 0;
  /// Compares the checksum even of an npz member that is long enough to be mapped without that.
  bool verify = false;
  /// For reading a pipe, and for unpacking.
  Progress progress = nullptr;
};

/// The array in a `.npy` file or a raw one. It may be a pipe, and "-" is standard input. Throws
/// `OSError` if it cannot be read, `TypeError` for a type that plica lacks, and `ValueError` for a
/// damaged or foreign file.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// The tensors of a `.npz` file, a `.safetensors` file or an index of such shards, of which it
/// reads only headers. It takes what `load` does too.
Archive load_archive(const std::string& path, const LoadOptions& options = {});

/// How to save a file: `save(path, tensor, {.order = Order::F})`.
struct SaveOptions {
  /// Of the arrays in npy and npz. By default it is C, but an unchanged npz member keeps its own.
  std::optional<Order> order = std::nullopt;
  /// Deflates the members of an npz file.
  bool compress = false;
  /// Splits safetensors into files with at most so many bytes of data, or one tensor, and an index.
  std::optional<Index> shard_size = std::nullopt;
  /// The bytes of memory that it may work in, whatever the size of the tensors.
  Index memory = Index{256} << 20;
  Progress progress = nullptr;
};

/// Writes a `.npy` file, block by block. The old file stays whole until the new one is on disk. It
/// may be a pipe, and "-" is standard output.
void save(const std::string& path, const Tensor& tensor, const SaveOptions& options = {});

/// The same for a path that ends in `.npz`, `.safetensors` or `.safetensors.index.json`.
void save(const std::string& path, const Archive& archive, const SaveOptions& options = {});

}  // namespace plica
