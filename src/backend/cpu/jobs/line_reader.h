// Reading lines of elements from places that no box foretells, in memory or in files.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <vector>

#include "runtime/buffer.h"

namespace plica::cpu {

// One task's reader. Short lines of a file come through a small cache of its pages.
class LineReader {
 public:
  // As `copy_line`, from `offset` bytes into the buffer.
  void copy(const Buffer& from, Index offset, Index from_stride, std::byte* to, Index to_stride,
            Index count, int itemsize);
  // Throws if a file has changed.
  void finish() const;

 private:
  struct Page {
    const File* file = nullptr;
    Index number = 0;
  };

  const std::byte* cached(const File& file, Index offset);

  std::vector<Page> pages_;
  Buffer bytes_;
  std::set<const File*> files_;
};

}  // namespace plica::cpu
