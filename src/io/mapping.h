// Files as memory, and the way back from that memory to its file.
#pragma once

#include <plica/files.h>

#include <memory>

#include "base/file.h"
#include "base/lazy.h"
#include "runtime/buffer.h"

namespace plica::io {

// A file whose parts become tensors. They share one mapping, which is made at the first need.
class MappedFile {
 public:
  explicit MappedFile(std::shared_ptr<const File> file)
      : file_(std::move(file)), size_(file_->size()) {}

  const File& file() const { return *file_; }
  Index size() const { return size_; }

  Buffer memory() const;
  // As uint8: mapped and read-only, or else a writable copy.
  Tensor bytes(Range range, bool mapped) const;

 private:
  std::shared_ptr<const File> file_;
  Index size_;
  Lazy<Buffer> mapping_;
};

// Bytes of a file, from `offset` on.
struct Backing {
  const File* file = nullptr;
  Index offset = 0;
};

// The file that the buffer maps, if any. Reading it adds nothing to the process's resident memory.
Backing backing_of(const Buffer& buffer);

// Takes the pages of a mapped file out of resident memory, if the buffer is one.
void drop_pages(const Buffer& buffer);

// The bytes of all mapped files that are resident, or 0 if the system does not tell.
Index resident_file_bytes();

}  // namespace plica::io
