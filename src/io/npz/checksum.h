// The CRC-32 of zip files, computed on all threads.
#pragma once

#include <cstdint>
#include <span>

#include "io/reading.h"

namespace plica::io {

// Of all the bytes that have been added, in their order.
class Checksum {
 public:
  std::uint32_t value() const { return value_; }

  void add(std::span<const std::byte> bytes);
  void add(const File& file, Range bytes, const Progress& progress);

 private:
  void add_pieces(Range bytes, const Progress& progress,
                  const std::function<std::uint32_t(Range)>& sum_of);

  std::uint32_t value_ = 0;
};

}  // namespace plica::io
