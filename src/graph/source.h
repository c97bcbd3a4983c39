// What tensors are made of. The plain fields of a `Source` may be touched only with the lock of
// lock.h held, except that a source's memory never changes once it has some.
#pragma once

#include <plica/tensor.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <compare>
#include <memory>
#include <utility>

#include "graph/reader_index.h"
#include "runtime/backend.h"

namespace plica {

class Graph;
class Node;

// Where the bytes of a tensor lie after a bitcast that strides cannot express: its layout then
// addresses the row-major bytes of this one, which addresses the source.
struct detail::Parts {
  Layout layout;
  int itemsize;
};

// A tensor as a node holds it: `release` does not reach it. A source is bytes, and positions count
// elements of `dtype`.
struct Operand {
  std::shared_ptr<Source> source;
  Layout layout;
  DType dtype;
  std::shared_ptr<const detail::Parts> parts = nullptr;

  // Whether one view addresses the source.
  bool is_strided() const { return !parts && layout.depth() == 1; }
  // The largest element in which one layout can address the source.
  int unit() const;
  // That layout, for `unit()` or less.
  Layout in_units(int unit) const;
  // The offset of its lowest view, in bytes.
  Index origin() const;

  // A range of the source, in elements of `itemsize` bytes, that holds all that the operand reads.
  struct Extent {
    Range positions;
    int itemsize;
  };
  Extent extent() const;

  // The bytes of that range, and of the distinct elements. They are floating point, because those
  // of pending work may overflow.
  double extent_bytes() const;
  double element_bytes() const;
  double snapshot_bytes() const { return std::min(element_bytes(), extent_bytes()); }
};

// Where the row-major elements of a stack of views lie, counted from the lowest of them.
struct PositionTable {
  std::vector<View> views;
  Operand positions;
};

// Memory, an opened file, or a node that has yet to be evaluated.
struct Source : std::enable_shared_from_this<Source> {
  Source(Backend& device, Buffer buffer);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  // Memory that is not plica's.
  static std::shared_ptr<Source> borrowed(Backend& device, Buffer buffer);
  // One value that never changes. It stays in the host's memory, and kernels get it as an argument.
  static std::shared_ptr<Source> holding(Backend& device, const Scalar& value);

  // Whether it can change without plica's seeing that.
  bool is_exposed() const {
    return exports > 0 || (is_sole_holder != nullptr && !is_sole_holder(memory.owner.get()));
  }

  Backend& backend;
  std::atomic<Graph*> graph;
  const bool is_file;
  std::atomic<bool> is_memory;
  Buffer memory;
  std::unique_ptr<Node> pending;
  Index sequence = 0;  // Counts the nodes in the order of their making. Other sources have 0.

  std::atomic<Index> handles = 0;
  Index readers = 0;                                    // The operands of nodes that are this.
  std::atomic<Index> exports = 0;                       // Those that are writable.
  bool (*is_sole_holder)(const void* owner) = nullptr;  // Only borrowed memory has one.

  std::shared_ptr<const PositionTable> table;  // Of the deep stack that read it last.

  bool constant = false;
  // The scheduler kept it for later work, so what is computed from it is likely to be needed too.
  bool is_state = false;
  // It stands for an operand whose values could not be kept when `fuse` ended.
  bool is_lost = false;

  // Scratch for one walk over the graph: `index` is valid while `walk` is that walk's number.
  Index walk = 0;
  Index index = 0;

 private:
  alignas(8) std::array<std::byte, plan::kConstantBytes> value_{};
};

// What the tensors over a source share, and `release` revokes.
struct detail::Handle {
  Handle(std::shared_ptr<Source> held, bool only_reading)
      : backend(held->backend), source(held), read_only(only_reading), held_(std::move(held)) {
    ++held_->handles;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (held_) --held_->handles;
  }

  void release() {
    if (!released.exchange(true)) --std::exchange(held_, nullptr)->handles;
  }

  Backend& backend;
  const std::weak_ptr<Source> source;  // It needs no lock against a release.
  const bool read_only;
  std::atomic<bool> released = false;

 private:
  std::shared_ptr<Source> held_;
};

// The way between tensors and their insides.
struct detail::Internals {
  // Throws if the tensor has been released or moved from.
  static Handle& handle(const char* operation, const Tensor& tensor);
  static Operand operand(const char* operation, const Tensor& tensor);
  // The source if it is the CPU's memory and one view addresses it, and else null. It takes no
  // lock, and is good only for reading that memory now.
  static std::shared_ptr<const Source> host_memory(const char* operation, const Tensor& tensor);
  static Tensor tensor(Operand&& operand, bool read_only = false);
  // All of a new source, in row-major order.
  static Tensor tensor(std::shared_ptr<Source> source, const Shape& shape, DType dtype);
  // `tensor` under a layout that moves make of its own. They may repeat positions if `repeats`.
  template <class MakeLayout>
  static Tensor viewed(const char* operation, const Tensor& tensor, const MakeLayout& make_layout,
                       bool repeats = false) {
    handle(operation, tensor);
    return {tensor, make_layout, repeats};
  }
};
using detail::Internals;

// Where the memory of a source begins, in the terms of a `Footprint`.
struct Place {
  const void* space;
  Index start;

  auto operator<=>(const Place&) const = default;
};
Place place_of(const Source& source);

Footprint footprint_of(const Operand& operand);

}  // namespace plica
