// What tensors are made of. The fields of a `Source`, and `Claim::source`, may be touched only
// with the lock of sources.h held, except that a source that is memory never changes again.
#pragma once

#include <plica/tensor.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/backend.h"
#include "tensor/reader_index.h"

namespace plica {

// Where the bytes of a tensor lie after a bitcast that strides cannot express: its layout then
// addresses the row-major bytes of this one, which addresses the source.
struct detail::Parts {
  Layout layout;
  int itemsize;
};

// A tensor as pending work holds it: `release` does not reach it. A source is bytes, and positions
// count elements of `dtype`.
struct Operand {
  std::shared_ptr<Source> source;
  Layout layout;
  DType dtype;
  std::shared_ptr<const detail::Parts> parts = nullptr;

  // The largest element in which one layout can address the source.
  int unit() const;
  // That layout, for `unit()` or less.
  Layout in_units(int unit) const;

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

// Operand 0 read through views of its row-major order. Padding reads operand 1.
struct Rearrangement {
  std::vector<View> views;  // Bottom first.
};

// Each row takes its elements up to `ends[i]` from operand `i`.
struct Concatenation {
  std::vector<Index> ends;
};

// Operand 0 under another type.
struct Conversion {};

// An operation on operands of the result's shape, which are converted to `type` first.
struct Arithmetic {
  plan::Operation operation;
  DType type;
};

// Each element combines the next `length` of operand 0, which is converted first.
struct Reduction {
  plan::Operation operation;
  Index length;
};

// Running results along the middle one of operand 0's three axes, or only the last of each line.
struct Scan {
  plan::Operation operation;
  bool only_last = false;
};

// Operand 0 at the int64 indices in operand 1 along `axis`. Those are memory, and within range.
struct Selection {
  int axis;
};

// Work that gives `size` elements in row-major order. No operand is empty.
struct Pending {
  std::variant<Rearrangement, Concatenation, Conversion, Arithmetic, Reduction, Scan, Selection>
      recipe;
  std::vector<Operand> operands;
  DType dtype;
  Index size;

  double bytes() const { return static_cast<double>(size) * itemsize(dtype); }
  // Such a result is worth keeping, rather than what it reads or the time to compute it again.
  bool is_small_reduction() const {
    return std::holds_alternative<Reduction>(recipe) && bytes() <= 1 << 20;
  }
  // Whether it only moves the bytes of its operands, and so can do that in smaller elements.
  bool is_move() const {
    return std::holds_alternative<Rearrangement>(recipe) ||
           std::holds_alternative<Concatenation>(recipe);
  }

  int depth = 1;
  // Whether it may read exposed memory, itself or through other work. Only `fuse` allows that.
  bool may_be_exposed = false;
  bool reads_file = false;
  int unit = 1;  // The largest element that no bitcast among the operands cuts.
  std::vector<ReaderIndex::Entry> entries = {};  // One per operand.
};

struct Source : std::enable_shared_from_this<Source> {
  Source(Backend& device, Buffer buffer) : backend(device), memory(std::move(buffer)) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  // Memory that is not plica's.
  static std::shared_ptr<Source> borrowed(Backend& device, Buffer buffer);

  // Whether it can change without plica's seeing that.
  bool is_exposed() const {
    return exports > 0 || (is_sole_holder != nullptr && !is_sole_holder(memory.owner.get()));
  }

  Backend& backend;
  Buffer memory;
  std::unique_ptr<Pending> pending;
  std::atomic<Index> handles = 0;
  std::atomic<Index> exports = 0;                       // Those that are writable.
  bool (*is_sole_holder)(const void* owner) = nullptr;  // Only borrowed memory has one.
  // It stands for an operand whose values could not be kept when `fuse` ended.
  bool is_lost = false;
  // One value that never changes. It stays in the host's memory, and kernels get it as an argument.
  bool constant = false;
};

// What the handles to a source share, and `release` revokes.
struct detail::Claim {
  Claim(std::shared_ptr<Source> claimed, bool only_reading)
      : backend(claimed->backend), source(std::move(claimed)), read_only(only_reading) {
    ++source->handles;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (source) --source->handles;
  }

  Backend& backend;
  std::shared_ptr<Source> source;
  const bool read_only;
  std::atomic<bool> released = false;
};

// The way between tensors and their insides.
struct detail::Internals {
  // Throws if the tensor has been released or moved from.
  static Claim& claim(const char* operation, const Tensor& tensor);
  static Operand operand(const char* operation, const Tensor& tensor);
  static Tensor tensor(Operand&& operand, bool read_only = false);
  // `tensor` under a layout that moves make of its own. They may repeat positions if `repeats`.
  template <class MakeLayout>
  static Tensor viewed(const char* operation, const Tensor& tensor, const MakeLayout& make_layout,
                       bool repeats = false) {
    claim(operation, tensor);
    return {tensor, make_layout, repeats};
  }
};
using detail::Internals;

}  // namespace plica
