#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <memory>

namespace plica {

// A place in a device's memory. The memory lives as long as its owner does; without one it is
// borrowed.
struct Buffer {
  void* base = nullptr;  // An address on the CPU; whatever its driver uses on another device.
  Index offset = 0;      // In bytes.
  std::shared_ptr<void> owner;

  std::byte* host() const { return static_cast<std::byte*>(base) + offset; }
  Buffer shifted(Index bytes) const { return {base, offset + bytes, owner}; }
};

}  // namespace plica
