// The ways in which bytes of a file become a tensor.
#pragma once

#include <plica/error.h>
#include <plica/files.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "base/opened_file.h"

namespace plica::io {

enum class Access : std::uint8_t {
  kRead,  // Into private memory.
  kMap,   // As a private mapping, which is copied where it is written.
  kOpen,  // Not yet: the tensor is read-only, and work on it reads the file.
};

// What the caller of `load` or `open` asked for.
struct Request : OpenOptions {
  Access access;

  const char* operation() const { return access == Access::kOpen ? "open" : "load"; }
  Request with(Access other) const { return {*this, other}; }
  // For going through all of it in bounded memory.
  Request streaming() const { return {{dtype, shape, offset, true, progress}, Access::kOpen}; }
};

// As uint8.
Tensor bytes_of(const std::shared_ptr<const OpenedFile>& file, Range range, const Request& request);

// New private memory, as uint8, that `fill` has written. Throws a `MemoryError` that names `open`.
Tensor filled_bytes(Index count, const std::function<void(std::byte*)>& fill);

// Has all threads run `work` on the pieces of `bytes`, which are numbered from 0. Between rounds it
// reports progress.
inline constexpr Index kPieceBytes = Index{1} << 20;
void for_each_piece(Range bytes, const Progress& progress,
                    const std::function<void(Index number, Range piece)>& work);

// Adds the files that the tensor has open or is a mapping of.
void add_files_under(const Tensor& tensor, std::set<FileIdentity>& files);

// Runs `work`, which reads the file. If the file has changed, that is the error, whatever else it
// made go wrong.
template <class Work>
auto while_unchanged(const File& file, const Work& work) {
  file.check_unchanged();
  try {
    auto result = work();
    file.check_unchanged();
    return result;
  } catch (const Error&) {
    file.check_unchanged();
    throw;
  }
}

}  // namespace plica::io
