#pragma once

#include <plica/archive.h>
#include <plica/tensor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// Is called now and then during long work, on the thread that asked for it, with the bytes that
/// are done and all of them. If it throws, the work stops and leaves all files as they were.
using Progress = std::function<void(Index done, Index total)>;

/// How to load a file: `load(path, {.mmap = true})`.
struct LoadOptions {
  /// Maps the file privately in place of reading it. Writes stay in the tensor, but changes to the
  /// file may show in it, and reading a part that was cut off the file ends the process.
  bool mmap = false;
  /// The type that the file holds. It is needed for those that npy cannot name, such as bfloat16.
  /// In an archive it applies to just those.
  std::optional<DType> dtype = std::nullopt;
  /// With a shape, of which one size may be -1, the file is raw: row-major, little-endian elements
  /// of `dtype` from byte `offset` on.
  std::optional<Shape> shape = std::nullopt;
  Index offset = 0;
  /// With `mmap`, reads even a stored npz member of over 8 MiB, to compare its checksum.
  bool verify = false;
  Progress progress = nullptr;
};

/// The array in npy, raw data, Zarr, TIFF or a folder of TIFF slices, read into writable memory.
/// The first two may be a pipe, and "-" is standard input. Throws `OSError` if it cannot be read,
/// `TypeError` for a type that plica lacks, `ValueError` for a damaged or foreign file, and
/// `MemoryError` if it needs `open`.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// The tensors of a `.npz` file, a `.safetensors` file, a PyTorch checkpoint, HDF5, a Zarr group,
/// an index of shards or a model's folder. Each is read when it is asked for, which throws
/// `OSError` if its file has changed. It takes what `load` does too.
Archive load_archive(const std::string& path, const LoadOptions& options = {});

/// How to open a file. The options are those of `LoadOptions`.
struct OpenOptions {
  std::optional<DType> dtype = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
  Index offset = 0;
  /// Reads even a stored npz member of over 8 MiB when it is asked for, to compare its checksum.
  bool verify = false;
  /// For reading a pipe, unpacking and verifying.
  Progress progress = nullptr;
};

/// Like `load` and `load_archive`, but the tensors are read-only and stay in the file, whatever
/// their size. Work on them reads the parts that it needs, and throws `OSError` if the file has
/// changed since.
Tensor open(const std::string& path, const OpenOptions& options = {});
Archive open_archive(const std::string& path, const OpenOptions& options = {});

/// Whether to compress, or how: "zstd", "gzip", "zlib", "blosc" or "none". A level may follow, as
/// in "zstd:9". By default Zarr has zstd, and the other formats nothing.
struct Compression {
  /// The codec that `true` stands for, which is the format's usual one.
  static constexpr const char* kUsual = "usual";

  Compression() = default;
  Compression(bool compresses) : codec(compresses ? kUsual : "none") {}
  Compression(const char* name) : codec(name) {}
  Compression(std::string name) : codec(std::move(name)) {}
  /// Whether it asks for a codec.
  explicit operator bool() const { return !codec.empty() && codec != "none"; }

  std::string codec;
};

/// How to save a file: `save(path, tensor, {.order = Order::F})`.
struct SaveOptions {
  /// Of the arrays in npy and npz. By default it is C, but an unchanged npz member keeps its own.
  std::optional<Order> order = std::nullopt;
  /// For npz, Zarr, HDF5 and TIFF.
  Compression compress = {};
  /// Splits safetensors into files with at most so many bytes of data, or one tensor, and an index.
  std::optional<Index> shard_size = std::nullopt;
  /// The bytes of memory that it may work in, whatever the size of the tensors.
  Index memory = Index{256} << 20;
  Progress progress = nullptr;
  /// Is called once with the name of each tensor ("" for npy) in which an infinity or a NaN is
  /// about to be written. If it throws, the save stops. Members that are copied unchanged are not
  /// looked at.
  std::function<void(const std::string& name)> on_not_finite = nullptr;
  /// For the arrays of that rank in Zarr and HDF5. A size of -1 is the whole axis.
  std::optional<Shape> chunks = std::nullopt;
  /// Puts the chunks of Zarr 3 together in files of this shape, which is a multiple of theirs.
  std::optional<Shape> shards = std::nullopt;
  /// 2 or 3.
  int zarr_format = 3;
};

/// The paths that a save has dealt with.
struct SavedFiles {
  std::vector<std::string> written;
  std::vector<std::string> removed;  ///< The rest of the earlier checkpoint of that name.
  std::vector<std::string> kept;     ///< Those of its files that stay, because the save read them.
  /// Phrases for the attributes, names of axes and links of its inputs that it could not take
  /// along.
  std::vector<std::string> left_out = {};
};

/// Writes `.zarr`, `.tif` or else `.npy`, block by block. The old file stays whole until the new
/// one is on disk. npy may be a pipe, and "-" is standard output.
SavedFiles save(const std::string& path, const Tensor& tensor, const SaveOptions& options = {});

/// The same for a path that ends in `.zarr`, `.h5`, `.npz`, `.safetensors` or
/// `.safetensors.index.json`. The last two replace the earlier checkpoint of that name, whether it
/// is one file or shards.
SavedFiles save(const std::string& path, const Archive& archive, const SaveOptions& options = {});

/// What `save` would return, or the error that it would give before it began. It writes nothing.
/// If `path` names no archive, the archive's one member stands for the tensor.
SavedFiles preview_save(const std::string& path, const Archive& archive,
                        const SaveOptions& options = {});

}  // namespace plica
#pragma GCC visibility pop
