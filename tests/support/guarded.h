#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <span>

namespace plica::testing {

// Memory between two pages that fault when touched. The bytes touch the second page if `gap` is
// negative, and otherwise start `gap` bytes after the first.
class GuardedMemory {
 public:
  GuardedMemory(Index size, Index gap);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  std::byte* data() const { return data_; }
  // All that lies between the two pages.
  std::span<std::byte> accessible() const { return accessible_; }

 private:
  std::span<std::byte> accessible_;
  std::byte* data_;
};

}  // namespace plica::testing
