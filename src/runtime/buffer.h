#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <memory>

namespace plica {

class File;

// A place in a device's memory, or in a file. It lives as long as its owner does; without one it is
// borrowed.
struct Buffer {
  void* base = nullptr;  // An address on the CPU; whatever its driver uses on another device.
  Index offset = 0;      // In bytes.
  std::shared_ptr<void> owner = nullptr;
  const File* file = nullptr;  // In place of a base.

  bool is_placed() const { return base != nullptr || file != nullptr; }
  std::byte* host() const { return static_cast<std::byte*>(base) + offset; }
  Buffer shifted(Index bytes) const { return {base, offset + bytes, owner, file}; }
};

}  // namespace plica
